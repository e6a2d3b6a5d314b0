import pytest

from pacs_models.errors import InputError
from pacs_models.networks import network_class
from pacs_models.recipes import built_in_recipes, load_recipe


@pytest.mark.parametrize("name", built_in_recipes())
def test_built_in_recipe_suits_its_architecture(name):
    recipe = load_recipe(name)
    assert recipe.name == name
    network_class(recipe.architecture).Options.model_validate(recipe.network)


def test_own_recipe_extends_another_and_overrides_come_last(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: report-roberta-zh\ntraining: {epochs: 5}\ninit: earlier")
    recipe = load_recipe(tmp_path / "mine.yaml", ["training.learning_rate=3e-5", "network.max_tokens=64"])
    assert (recipe.name, recipe.init) == ("mine", tmp_path / "earlier")
    assert (recipe.training.epochs, recipe.training.batch_size, recipe.training.learning_rate) == (5, 8, 3e-5)
    assert recipe.network == {"base": "hfl/chinese-roberta-wwm-ext", "max_tokens": 64}


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("reprot", "name=x", "Unknown recipe 'reprot'"),
        ("report", "training.epoch=1", r"training\.epoch: Extra"),
        ("report", "epochs", "not a setting"),
        ("report", "split.test=0.9", "less than 1"),
    ],
)
def test_mistake_is_named(name, override, message):
    with pytest.raises(InputError, match=message):
        load_recipe(name, [override])


def test_recipe_cannot_extend_itself(tmp_path):
    (tmp_path / "loop.yaml").write_text("extends: loop.yaml")
    with pytest.raises(InputError, match="extends itself"):
        load_recipe(tmp_path / "loop.yaml")
