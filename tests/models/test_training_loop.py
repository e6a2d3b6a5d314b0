import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import expit

from pacs_models.errors import InputError
from pacs_models.recipes import TrainingSettings
from pacs_models.tasks import load_task
from pacs_models.training import kept
from pacs_models.training.batches import Encoded
from pacs_models.training.calibration import calibrate
from pacs_models.training.loop import rate_factor
from tests.support import line_fitting
from tests.support.line_fitting import Line, fit
from tests.support.torchrun import in_two_processes


class Noisy(Line):
    """Random in both of the ways that a network can be, and interrupted after so many batches."""

    def __init__(self, lasts=None):
        super().__init__()
        self.lasts, self.batches = lasts, 0

    def augment(self, encoded, random):
        return {"x": encoded["x"] + random.normal(0, 0.1)}

    def loss(self, batch, phase):
        if self.batches == self.lasts:
            raise KeyboardInterrupt
        self.batches += 1
        return (self.errors(batch) * torch.rand(len(batch["x"]), device=self.device)).mean()


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, optimiser):
    settings = {"optimiser": optimiser, "schedule": "cosine", "checkpoint_seconds": 0}
    unbroken, resumed = Noisy(), Noisy()
    score = fit(unbroken, tmp_path / "unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        fit(Noisy(lasts=6), tmp_path, **settings)
    assert fit(resumed, tmp_path, **settings) == score
    assert resumed.batches == unbroken.batches - 6
    assert resumed.layer.weight.item() == unbroken.layer.weight.item()


def test_accumulated_batches_equal_one_large_batch(tmp_path):
    large, accumulated = Line(), Line()
    fit(large, tmp_path, batch_size=8)
    fit(accumulated, tmp_path, batch_size=2, accumulation=4)
    assert accumulated.layer.weight.item() == pytest.approx(large.layer.weight.item(), abs=1e-5)


def test_best_checkpoint_is_kept_and_patience_ends_the_run(tmp_path):
    class Overfits(Line):
        def validation_score(self, outputs):
            seen.append(self.layer.weight.item())
            return [3, 1, 2, 4][len(seen) - 1]

    seen, network = [], Overfits()
    assert fit(network, tmp_path, epochs=50, patience=2) == 1
    assert network.layer.weight.item() == seen[1] != seen[3]


def test_each_phase_moves_only_its_own_parameters(tmp_path):
    class Rivals(Line):
        def phases(self):
            return {"slope": [self.layer.weight], "offset": [self.layer.bias]}

        def loss(self, batch, phase):
            target = {"slope": 5, "offset": -5}[phase]
            return ((self.layer.weight - target).square() + (self.layer.bias - target).square()).sum()

    network = Rivals()
    fit(network, tmp_path, epochs=20, keep="last")
    assert [network.layer.weight.item(), network.layer.bias.item()] == pytest.approx([5, -5], abs=0.01)


def test_diverging_run_stops_with_advice(tmp_path):
    with pytest.raises(InputError, match="learning_rate"):
        fit(Line(), tmp_path, learning_rate=1e9)


def test_examples_past_the_memory_budget_are_kept_in_half_of_the_free_disk(monkeypatch):
    monkeypatch.setattr(kept, "IN_MEMORY", 12)
    monkeypatch.setattr(kept.shutil, "disk_usage", lambda _: SimpleNamespace(free=40 - 4 * len(encoded.kept.on_disk)))
    encoded = Encoded(Line(), range(10), seed=0, workers=0)
    for _ in range(2):
        assert [encoded[index, None]["x"].item() for index in range(10)] == pytest.approx(np.arange(10) / 10)
    assert (len(encoded.kept.in_memory), len(encoded.kept.on_disk)) == (3, 5)


def test_tensors_of_any_kind_come_back_from_disk_as_they_were(monkeypatch):
    monkeypatch.setattr(kept, "IN_MEMORY", 0)
    store, turned = kept.Kept(), torch.randn(2, 3, 4).movedim(2, 0)
    encoded = {"turned": turned, "mask": turned > 0, "labels": torch.tensor(()), "one": torch.tensor(7)}
    store.put(0, encoded | {"strided": torch.arange(6.0)[::2]})
    torch.testing.assert_close(store.get(0), encoded | {"strided": torch.tensor([0.0, 2, 4])}, rtol=0, atol=0)


def test_workers_change_nothing_in_the_result(tmp_path):
    alone, helped = Noisy(), Noisy()
    assert fit(alone, tmp_path / "alone", workers=0) == fit(helped, tmp_path / "helped", workers=3)
    assert alone.layer.weight.item() == helped.layer.weight.item()


def test_cosine_schedule_warms_up_then_falls():
    settings = TrainingSettings(schedule="cosine", warmup=0.2)
    assert [rate_factor(settings, step, 10) for step in (0, 1, 2, 6)] == pytest.approx([0.5, 1, 1, 0.5])


def test_calibration_recovers_true_probabilities():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, 5000)
    labels = (random.random(5000) < expit(0.5 * logits - 2)).astype(float)
    head = calibrate(load_task("idh"), logits, labels)
    assert (head.slope, head.intercept) == pytest.approx((0.5, -2), rel=0.1)
    assert head.threshold == pytest.approx(labels.mean(), abs=0.07)


def test_calibration_never_reverses_the_ranking_and_needs_both_classes():
    assert calibrate(load_task("idh"), np.arange(4.0), np.array([1, 1, 0, 0.0])).slope > 0
    assert not calibrate(load_task("idh"), np.arange(4.0), np.zeros(4)).calibrated


@pytest.mark.acceptance
def test_two_processes_train_as_one(tmp_path):
    alone = Line()
    score = fit(alone, tmp_path)
    in_two_processes(line_fitting.__file__, tmp_path)
    for rank in "01":
        found = json.loads((tmp_path / f"{rank}.json").read_text())
        assert [found["weight"], found["score"]] == pytest.approx([alone.layer.weight.item(), score], abs=1e-4)
        assert not [name for name in found["threads"] if "gloo" in name], "such a thread can abort the exit"
