from dataclasses import replace

import numpy as np
import pytest
import torch

from pacs_apps.phantom_study import write_study
from pacs_models.dataset import read_dataset
from pacs_models.imaging.files import read_image
from pacs_models.imaging.grid import Grid
from pacs_models.model import load_model
from pacs_models.networks import fused_resnet
from pacs_models.networks.folded_stem import folded_convolution
from pacs_models.phantoms.canvas import Canvas, Pose
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.real_trees import RealTree, in_head
from pacs_models.recipes import load_recipe
from pacs_models.splits import Splits
from pacs_models.training.train import train
from tests.support.models import cohort, tiny_image_model
from tests.support.outside import data
from tests.support.results import analyse
from tests.support.validators import sr_text


@pytest.fixture(scope="module")
def samples():
    dataset = read_dataset(cohort("cta", 40))
    return [dataset.sample(row, ["cta"]) for row in dataset.rows[:12]]


@pytest.fixture(scope="module")
def normal():
    dataset = read_dataset(cohort("cta", 40))
    return dataset.sample(next(row for row in dataset.rows if row.cells["lvo"] == "0"), ["cta"])


@pytest.fixture(scope="module")
def rough(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rough")
    train(load_recipe("lvo-tiny", ["training.epochs=2"]), cohort("cta", 40), ["lvo"], folder, quiet=True)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """As the demo trains it."""
    folder = tmp_path_factory.mktemp("trained")
    train("lvo-tiny", write_cohort(folder / "cohort", "cta", 200), ["lvo"], folder / "model", quiet=True)
    return load_model(folder / "model")


def outputs(model, samples):
    return model.network.infer([model.network.encode(sample) for sample in samples])


def with_voxels(sample, voxels):
    return replace(sample, images=replace(sample.images, volumes={"cta": voxels}, brain_mask=voxels != 0))


def result(model, volumes, folder):
    write_study(folder / "study", volumes)
    outcome, sr, _ = analyse(folder / "study", folder / "out", model)
    return outcome.findings[0], sr_text(sr)


def test_mirrored_head_has_the_same_probability_and_the_other_side(rough, samples):
    model = load_model(rough)
    mirrored = [with_voxels(sample, sample.images.volumes["cta"][::-1].copy()) for sample in samples]
    straight, turned = outputs(model, samples), outputs(model, mirrored)
    assert straight["side"].abs().max() > 0.1
    torch.testing.assert_close(turned, {"logits": straight["logits"], "side": -straight["side"]}, atol=1e-3, rtol=0)


def test_side_named_is_the_one_with_less_contrast(rough, normal):
    voxels = normal.images.volumes["cta"].copy()
    voxels[len(voxels) // 2 + 1 :] = voxels[len(voxels) // 2 + 1 :].clip(max=40)  # x grows towards the patient's right.
    assert outputs(load_model(rough), [with_voxels(normal, voxels)])["side"] > 0


def test_head_with_no_contrast_in_either_sylvian_fissure_is_called_occluded_on_no_one_side(rough, normal):
    voxels = normal.images.volumes["cta"].copy()
    voxels = np.maximum(voxels, voxels[::-1])
    lateral = abs(np.arange(len(voxels)) - (len(voxels) - 1) / 2) * normal.images.grid.spacing > 20
    starved = np.where(lateral[:, None, None], voxels.clip(max=40), voxels)
    model = load_model(rough)
    [filled], [occluded] = model.predict([with_voxels(normal, each) for each in (voxels, starved)])
    assert (occluded.label, occluded.side) == ("occlusion", None) and occluded.probability > filled.probability + 0.2


def test_stage_2_keeps_the_best_auc_whatever_the_loss(rough):
    labels, network = torch.tensor([[0.0], [0], [1], [1], [np.nan]]), load_model(rough).network
    ranked, surely_ranked, nearer = (
        network.validation_score({"logits": torch.tensor(logits)[:, None], "labels": labels})
        for logits in ([5.0, 6, 7, 8, 9], [-2.0, -1, 1, 2, 9], [-3.0, 0.1, 0, 3, 9])
    )
    assert 0 < surely_ranked < ranked < 1e-5 and nearer == pytest.approx(0.25)


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 2, 3)])
def test_pooling_by_axes_is_max_pooling(shape):
    maps = torch.randn(2, 3, *shape).contiguous(memory_format=torch.channels_last_3d)
    assert torch.equal(fused_resnet._max_pool(maps), torch.nn.functional.max_pool3d(maps, 3, 2, 1))


@pytest.mark.parametrize(("channels", "shape"), [(1, (9, 10, 11)), (3, (4, 1, 6))])
def test_folded_stem_is_the_strided_convolution(channels, shape):
    image, weight = torch.randn(2, channels, *shape).double(), torch.randn(5, channels, 7, 7, 7).double()
    torch.testing.assert_close(folded_convolution(image, weight), torch.conv3d(image, weight, stride=2, padding=3))


@pytest.fixture
def on_cpu(rough, tmp_path, monkeypatch):
    """A model folder, which will be loaded as on a machine with no GPU."""
    folder = tiny_image_model(tmp_path, "lvo")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return folder


def test_fused_network_gives_the_answers_of_monais_own(rough, samples, on_cpu):
    plain, fast = (load_model(on_cpu, fast=fast) for fast in (False, True))
    images = torch.stack([plain.network.encode(sample)["image"] for sample in samples])
    eager = plain.network.head(plain.network.encoder.resnet(images)).detach()
    torch.testing.assert_close(outputs(fast, samples)["logits"], eager, atol=1e-4, rtol=0)
    plain, fast = (outputs(load_model(rough, fast=fast), samples) for fast in (False, True))
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=0)


def test_bfloat16_is_used_only_where_the_cpu_has_it_and_never_decides_a_close_call(samples, on_cpu, monkeypatch):
    folder = on_cpu
    monkeypatch.setattr(fused_resnet, "LARGE", 0)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {})
    exact = outputs(load_model(folder), samples[:1])["logits"]
    assert load_model(folder).network.cuts is None
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    model = load_model(folder)
    head = model.card.heads[0]
    assert torch.sigmoid(head.slope * model.network.cuts + head.intercept).item() == pytest.approx(head.threshold, 1e-3)
    model.network.cuts = exact[0] + 1
    assert 0 < (outputs(model, samples[:1])["logits"] - exact).abs() < 0.05
    model.network.cuts = exact[0] + 0.01
    assert torch.equal(outputs(model, samples[:1])["logits"], exact)


@pytest.mark.acceptance
@pytest.mark.parametrize("side", ["left", "right"])
def test_m1_occlusion_in_a_tilted_native_phantom_is_reported_with_its_side(trained, side, tmp_path):
    pose = Pose((7, -5, 9), (10, -20, 150))
    phantom = cta_phantom(21, spacing=1.5, occlusion="m1", side=side, collaterals=0.2, pose=pose)
    finding, text = result(trained, phantom.volumes, tmp_path)
    assert (finding.label, finding.side) == ("occlusion", side) and f"patient's {side}" in text


@pytest.mark.acceptance
def test_real_tree_is_called_occluded_with_its_m1_cut_and_not_after_a_sham_cut(trained, tmp_path):
    tree, canvas = RealTree.read(data("nifti/cta/vessel-labels/topcow_ct_002.nii.gz")), Canvas.scanner(1.5, Pose())
    cut, _ = result(trained, in_head(tree.cut_m1("left"), 0, canvas), tmp_path / "cut")
    sham, _ = result(trained, in_head(tree.cut_distal_branch("left"), 0, canvas), tmp_path / "sham")
    assert (cut.label, cut.side, sham.label) == ("occlusion", "left", "not detected")


@pytest.mark.acceptance
def test_result_for_a_basilar_occlusion_does_not_reassure(trained, tmp_path):
    blood = RealTree.read(data("nifti/cta/vessel-labels/topcow_ct_002.nii.gz")).cut_basilar()
    finding, text = result(trained, in_head(blood, 0, Canvas.scanner(1.5, Pose())), tmp_path)
    assert not finding.abstained and "no occlusion" not in text.lower() and "Not assessed: basilar" in text


@pytest.mark.acceptance
def test_real_tree_with_both_m1_cut_is_called_occluded_and_no_side_is_named(trained, tmp_path):
    blood = RealTree.read(data("nifti/cta/vessel-labels/topcow_ct_002.nii.gz")).cut_m1("left", "right")
    finding, text = result(trained, in_head(blood, 0, Canvas.scanner(1.5, Pose())), tmp_path)
    assert (finding.label, finding.side) == ("occlusion", None) and "suspected occlusion" in text.lower()


@pytest.mark.acceptance
def test_real_plain_head_ct_gets_no_lvo_answer_even_when_labelled_a_cta(trained, tmp_path):
    finding, text = result(trained, {"cta": read_image(data("nifti/cta/plain-head-ct.nii.gz"))}, tmp_path)
    assert (finding.abstention, finding.probability) == ("not_analysed", None) and "not analysed" in text.lower()


@pytest.mark.acceptance
def test_a_step_runs_at_the_papers_full_size(tmp_path):
    dataset = read_dataset(cohort("cta", 40))
    recipe = load_recipe("lvo-sc", ["training.max_steps=1", "training.batch_size=1"])
    train(recipe, dataset, ["lvo"], tmp_path, splits=Splits(dataset.rows), quiet=True)
    network = load_model(tmp_path, fast=False).network
    assert network.options.shape == Grid().shape == (182, 218, 182)
    assert network.encoder.features == 512 and network.encoder.resnet.bn1.num_batches_tracked == 1
    assert round(sum(parameter.numel() for parameter in network.parameters()) / 1e6) == 33
