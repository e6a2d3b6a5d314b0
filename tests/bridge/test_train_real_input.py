"""Real pretrained models, and real DICOM and HL7, through training and into a result."""

import numpy as np
import pytest
import SimpleITK as sitk

from pacs_apps.phantom_study import write_study
from pacs_apps.request import SourceReport
from pacs_bridge.cli.train import open_dataset
from pacs_hl7.intake import read_messages
from pacs_models.dataset import read_dataset
from pacs_models.model import load_model
from pacs_models.phantoms.mri import mri_phantom
from pacs_models.recipes import load_recipe
from pacs_models.sample import Sample
from pacs_models.tables import write_table
from pacs_models.training.train import train
from tests.support import hl7
from tests.support.models import cohort
from tests.support.results import analyse, one_image_study
from tests.support.validators import assert_valid, sr_text

pytestmark = pytest.mark.acceptance

REPORT = (
    "临床病史：头痛两周。\n影像所见：\n左侧额叶脑实质内见一肿块，大小约4.0×3.5cm。{}\n诊断意见：\n左侧额叶占位性病变。"
)
LOOKS = {
    "mutant": "增强扫描未见明显强化。周围水肿轻微。边界清楚。可见T2-FLAIR错配征。未见弥散受限。",
    "wildtype": "增强扫描呈不规则环形强化，中央见坏死。周围见大片水肿。边界不清。弥散受限。",
}


def test_chinese_report_goes_from_gb18030_hl7_to_a_correct_sr(tmp_path):
    settings = {
        "network.base": "google-bert/bert-base-chinese",
        "network.max_tokens": 80,
        "training.epochs": 2,
        "training.batch_size": 4,
        "training.learning_rate": 3e-5,
        "training.schedule": "linear",
    }
    train(
        load_recipe("report-roberta-zh", settings), cohort("reports", 70, ("zh",)), ["idh"], tmp_path / "m", quiet=True
    )
    model = load_model(tmp_path / "m")
    study = one_image_study(tmp_path / "study", PatientName="王^小明")
    for label, look in LOOKS.items():
        raw = hl7.oru(REPORT.format(look), name="王^小明", charset="gb18030", msh={18: "GB 18030-2000"})
        [[report]] = (message.items for message in read_messages(raw))
        outcome, sr, _ = analyse(study, tmp_path / label, model, report=SourceReport(text=report.text))
        [finding] = outcome.findings
        assert finding.label == label
        assert finding.evidence and all(sentence in REPORT.format(look) for sentence in finding.evidence)
        assert all(words in sr_text(sr) for words in (f"IDH-{label}", finding.evidence[0]))
        assert sr.PatientName == "王^小明"
        assert_valid(tmp_path / label / "sr.dcm")


def test_llm_recipe_takes_a_step_on_a_real_chat_model(tmp_path):
    settings = {
        "network.base": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "training.max_steps": 1,
        "training.accumulation": 1,
    }
    dataset = read_dataset(cohort("reports", 24))
    train(load_recipe("report-llm", settings), dataset, ["idh", "tumour_type"], tmp_path, quiet=True)
    [findings] = load_model(tmp_path).predict([Sample(dataset.rows[0].text)], evidence=False)
    assert [0 < finding.probability < 1 for finding in findings] == [True, True]


def test_dicom_study_and_its_mask_reach_the_grid_together(tmp_path):
    phantom = mri_phantom(1, roles=("t1", "flair"), side="right")
    write_study(tmp_path / "study", phantom.volumes)
    sitk.WriteImage(phantom.mask, tmp_path / "mask.nii.gz")
    write_table(tmp_path / "table.csv", [{"id": "a", "study": "study", "mask": "mask.nii.gz"}])
    dataset = open_dataset(tmp_path / "table.csv")
    sample = dataset.sample(dataset.rows[0], ["flair"])
    flair = sample.images.volumes["flair"]
    assert np.nonzero(sample.mask)[0].mean() > flair.shape[0] / 2
    assert flair[sample.mask].mean() > 1.1 * flair[sample.images.brain_mask].mean()
