import math

import pytest
import torch
from safetensors.torch import load_file

from pacs_models.networks.concept_pretraining import masked_cross_entropy
from pacs_models.pretraining.losses import info_nce_loss, recall_at, soft_clip_loss
from pacs_models.pretraining.vocabulary import Vocabulary
from tests.support import two_process_clip
from tests.support.torchrun import in_two_processes

IMAGES = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
REPORTS = torch.tensor([[2.0, 0.0], [1.0, 1.0]])


def test_papers_loss_equals_values_worked_by_hand():
    # Logits [[2, 1], [0, 1]]. Mean self-similarity [[2.5, 1], [1, 1.5]], so targets [[.8176, .1824], [.3775, .6225]].
    # Images to reports: -log softmax is [[.3133, 1.3133], [1.3133, .3133]], giving .4957 and .6908.
    # Reports to images: it is [[.1269, 2.1269], [.6931, .6931]], giving .4918 and .6931.
    assert soft_clip_loss(IMAGES, REPORTS) == pytest.approx((0.4957 + 0.6908 + 0.4918 + 0.6931) / 4, abs=1e-4)
    # The paper divides the logits by the temperature, but multiplies the targets' similarities by it.
    # With both sides the identity and 2: targets .8808 and .1192; -log softmax .4741 and .9741.
    assert soft_clip_loss(IMAGES, IMAGES, 2) == pytest.approx(0.8808 * 0.4741 + 0.1192 * 0.9741, abs=1e-4)


def test_info_nce_equals_a_value_worked_by_hand():
    # Cosines [[1, .7071], [0, .7071]] over .5.
    # Rows: log(1 + e^-.5858), log(1 + e^-1.4142). Columns: log(1 + e^-2), log 2.
    assert info_nce_loss(IMAGES, REPORTS, 0.5) == pytest.approx((0.4425 + 0.2176 + 0.1269 + 0.6931) / 4, abs=1e-4)


def test_unknown_concepts_give_no_loss_and_no_gradient():
    logits = torch.tensor([[0.0, 9.0, 0.0]], requires_grad=True)
    loss = masked_cross_entropy(logits, torch.tensor([[1.0, math.nan, 0.0]]))
    loss.backward()
    assert loss.item() == pytest.approx(2 * math.log(2)) and logits.grad.tolist() == [[-0.5, 0, 0.5]]


def test_recall_of_a_model_that_tells_nothing_apart_is_chance():
    assert recall_at(torch.ones(20, 20), 5) == pytest.approx(0.25)
    assert (recall_at(torch.eye(20), 1), recall_at(-torch.eye(20), 19)) == (1, 0)


def test_concept_is_affirmed_denied_or_unknown():
    left, right = "FINDINGS: Occlusion of the left M1.", "FINDINGS: Occlusion of the right M1."
    vocabulary = Vocabulary.of([left, left, right, "FINDINGS: A nodule in the thyroid."], 100)
    assert vocabulary.terms == (("occlusion", "M1", "left"), ("occlusion", "M1", "right"))
    assert Vocabulary.of([left, left, right], 1).terms == vocabulary.terms[:1]
    assert vocabulary.targets(left) == pytest.approx([1, math.nan], nan_ok=True)
    assert vocabulary.targets("FINDINGS: No occlusion.") == [0, 0]
    assert vocabulary.targets("FINDINGS: Bilateral M1 occlusion.") == [1, 1]
    assert all(map(math.isnan, vocabulary.targets("FINDINGS: Possible occlusion of the left M1.")))


@pytest.mark.acceptance
def test_two_processes_give_the_loss_and_gradients_of_one_with_the_joint_batch(tmp_path):
    in_two_processes(two_process_clip.__file__, tmp_path)
    for loss in two_process_clip.LOSSES:
        alone = two_process_clip.step(loss, tmp_path / f"{loss}-alone.checkpoint")
        assert alone["encoder.resnet.conv1.weight"].abs().max() > 1e-3
        for rank in "01":
            torch.testing.assert_close(load_file(tmp_path / f"{loss}-{rank}.safetensors"), alone, atol=1e-4, rtol=1e-3)
