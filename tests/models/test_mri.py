from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.model import load_model
from pacs_models.networks import network_class
from pacs_models.networks.backbones import PretrainedBackbone
from pacs_models.networks.brain_box import BrainBox
from pacs_models.networks.contrast_dropout import DropoutOptions, drop_contrasts
from pacs_models.networks.patches import cut_patch
from pacs_models.networks.segmenter import sure_regions
from pacs_models.networks.volumes import VolumeOptions
from pacs_models.recipes import load_recipe
from pacs_models.sample import Sample
from pacs_models.tasks import load_task
from pacs_models.training.train import train
from tests.support.models import cohort
from tests.support.mri import hub_stand_in, reduced, tiny


def built(recipe, tasks=("idh",)):
    architecture = network_class(recipe.architecture)
    return architecture(architecture.Options.model_validate(recipe.network), list(map(load_task, tasks)))


def ramp():
    """A brain on levels 10 to 99 whose every voxel is its level, and a tumour that is widest on level 15."""
    brain, tumour = np.zeros((2, 40, 40, 110), bool)
    brain[4:36, 4:36, 10:100], tumour[22:30, 10:16, 12:30], tumour[20:32, 8:18, 15] = True, True, True
    return Sample(
        images=Preprocessed({"t2": brain * np.arange(110, dtype=np.float32)}, brain, Grid(brain.shape)), mask=tumour
    )


@pytest.mark.parametrize(
    ("name", "levels"),
    [("mri-resnet2d", [15]), ("mri-densenet", [0] * 6 + [*range(10, 28)]), ("mri-deeprisk", range(20, 91, 10))],
)
def test_recipe_takes_the_slices_of_the_paper(name, levels):
    recipe = reduced(name, network__spacing=1, network__crop=[32, 32, 32], network__roles=["t2"])
    recipe.network["slices"] = load_recipe(name).network.get("slices", 1)
    image = built(recipe).encode(ramp())["image"]
    scores = image[0, :, 16, 16].numpy()
    assert np.allclose(
        np.where(scores, scores * np.std(range(10, 100)) + 54.5, 0), levels, atol=1.01 * (len(scores) == 8) + 0.01
    )
    if name == "mri-densenet":
        assert image[1].sum((1, 2)).argmax() == 11 and image[1, :, 16:].sum() == image[1].sum()


@pytest.mark.parametrize(("name", "pixels"), [("mri-resnet2d", 224), ("mri-vit", 224), ("mri-swin", 256)])
def test_slices_have_the_size_of_the_paper(name, pixels):
    recipe = load_recipe(name)
    assert network_class(recipe.architecture).Options.model_validate(recipe.network).shape[:2] == (pixels, pixels)


@pytest.mark.parametrize("name", ["vit", "swin"])
def test_pretrained_weights_survive_the_change_from_colours_to_contrasts(name):
    grey = torch.randn(1, 1, 32, 32)
    expected = AutoModel.from_pretrained(hub_stand_in(name))(grey.expand(-1, 3, -1, -1) / 3).pooler_output
    widened = PretrainedBackbone(5, hub_stand_in(name), None).eval()
    assert torch.allclose(widened(grey.expand(-1, 5, -1, -1)), expected, atol=1e-4)


def test_same_brain_looks_the_same_in_another_space_and_its_mask_finds_its_way_back():
    sample, options = ramp(), VolumeOptions(roles=("t2",), spacing=2, crop=(48, 48, 112))
    view = BrainBox.of(sample.images, options)
    brain = np.pad(sample.images.brain_mask[::2, ::2, ::2], ((9, 0), (0, 4), (1, 0)))
    coarse = Preprocessed({"t2": brain * np.arange(56, dtype=np.float32)}, brain, Grid(brain.shape, 2.0))
    assert (BrainBox.of(coarse, options).volumes() - view.volumes()).abs().mean() < 0.06
    back = view.back(view.mask(sample.mask)) > 0.5
    assert back.sum() > 0.75 * sample.mask.sum() and not (back & ~sample.mask).any()
    assert np.allclose(np.argwhere(back).mean(axis=0), (25.5, 12.5, 20.5), atol=0.2)


def test_patch_is_cut_from_where_it_is_asked_for():
    within = torch.zeros(20, 30, 40, dtype=torch.bool)
    within[15, 6, 30] = True
    patches = [cut_patch(within[None].float(), within, [12] * 3, np.random.default_rng(seed)) for seed in range(20)]
    assert all(patch.sum() > 0.5 for patch in patches) and any(patch.max() > 0.999 for patch in patches)


def test_dropout_leaves_a_contrast_that_shows_the_tumour_and_every_required_one():
    random, image = np.random.default_rng(0), torch.ones(3, 2)
    options = DropoutOptions(roles=("t1", "t2", "flair"), contrast_dropout=0.7)
    kept = {tuple(drop_contrasts(image, options, random, ["t2", "flair"])[:, 0].tolist()) for _ in range(200)}
    assert kept == {(t1, *others) for t1 in (0, 1) for others in ((0, 1), (1, 0), (1, 1))} and image.all()
    options = DropoutOptions(roles=("t1", "t2", "flair"), optional_roles=("flair",), contrast_dropout=0.7)
    assert all(drop_contrasts(image, options, random)[:2].all() for _ in range(20))


def test_specks_and_doubtful_regions_are_no_tumour():
    probability = np.array([[[0.95, 0, 0.7, 0.7, 0.7, 0, 0.6, 0.95, 0.95, 0.4]]])
    assert np.flatnonzero(sure_regions(probability, 2)).tolist() == [6, 7, 8]
    assert not sure_regions(probability * 0.8, 0).any()


@pytest.mark.parametrize(
    ("name", "tasks", "changes", "message"),
    [
        ("mri-segmenter", ["idh"], {}, "Name no task"),
        ("mri-segmenter", [], {"network__patch": 18}, "multiple of 4"),
        ("mri-pgan", [], {"network__target": "adc"}, "most rows must have it"),
        ("mri-densenet", ["idh"], {"network__spacing": 8}, "lower network.spacing"),
        ("mri-vit", ["idh"], {"network__base": "/nowhere"}, "Cannot load"),
    ],
)
def test_mistake_in_a_recipe_is_named(name, tasks, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(reduced(name, **changes), cohort("mri", 40), tasks, tmp_path, quiet=True)


@pytest.fixture(scope="module")
def unseen():
    dataset = read_dataset(cohort("mri", 48))
    return [dataset.sample(row, ("t1", "t1c", "t2", "flair")) for row in dataset.rows[40:]]


def without(sample, *roles):
    volumes = {role: voxels for role, voxels in sample.images.volumes.items() if role not in roles}
    return replace(sample, images=replace(sample.images, volumes=volumes))


@pytest.mark.acceptance
def test_segmenter_finds_phantom_tumours_with_a_contrast_missing_but_not_from_t1_alone(unseen):
    segmenter = load_model(tiny("mri-segmenter")).network
    for removed in ((), ("flair",)):
        found = np.array([segmenter.segment(without(sample, *removed).images) for sample in unseen])
        true = np.array([sample.mask for sample in unseen])
        assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.6
    with pytest.raises(UnfitInput, match="t2, flair"):
        segmenter.segment(without(unseen[0], "t2", "flair").images)


@pytest.mark.acceptance
def test_synthetic_flair_is_like_the_real_one_and_the_judge_is_not_stored(unseen):
    images = unseen[0].images
    made = load_model(tiny("mri-pgan")).network.synthesise(without(unseen[0], "flair").images)
    assert np.corrcoef(made[images.brain_mask], images.volumes["flair"][images.brain_mask])[0, 1] > 0.7
    assert not made[~images.brain_mask].any()
    stored = {name.split(".")[0] for name in load_file(tiny("mri-pgan") / "weights.safetensors")}
    assert stored == {"generator", "discriminator"}


@pytest.mark.acceptance
def test_slice_classifier_gets_what_it_lacks_from_its_aids(unseen):
    folder, sample = tiny("mri-resnet2d", "idh"), replace(unseen[0], mask=None)

    def finding(sample, *aids):
        return load_model(folder, aids=[tiny(name) for name in aids]).predict([sample])[0][0]

    assert "no segmenter" in finding(sample).reason and finding(sample).abstention == "not_analysed"
    assert not finding(replace(sample, text=None), "mri-segmenter").abstained
    assert "missing: flair" in finding(without(sample, "flair"), "mri-segmenter").reason
    assert not finding(without(sample, "flair"), "mri-segmenter", "mri-pgan").abstained
    unfit = replace(without(sample, "flair"), left_out={"flair": "The FLAIR is blank."})
    assert finding(unfit, "mri-segmenter", "mri-pgan").reason == "The FLAIR is blank."
    with pytest.raises(InputError, match="neither a segmenter nor a synthesiser"):
        load_model(folder, aids=[folder])


def test_classifier_trained_with_dropout_answers_with_a_contrast_missing(unseen):
    model = load_model(tiny("mri-resnet3d", "idh", network__contrast_dropout=0.3, training__epochs=1))
    [[finding]] = model.predict([without(unseen[0], "flair")])
    assert finding.roles == ("t1", "t1c", "t2") and not finding.abstained
