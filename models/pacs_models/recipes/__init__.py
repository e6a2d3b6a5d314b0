"""A recipe says how to train. The built-in ones are the YAML files beside this module."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, ValidationError

from pacs_models.errors import InputError
from pacs_models.schema import Schema, explain, read_yaml
from pacs_models.splits import SplitSettings

BUILT_IN = Path(__file__).parent


class TrainingSettings(Schema):
    epochs: int = Field(20, ge=0)
    max_steps: int | None = Field(None, ge=1)  # of the optimiser; ends training before the last epoch
    batch_size: int = Field(8, ge=1)  # over all processes together
    accumulation: int = Field(1, ge=1)
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: float = Field(1e-4, gt=0)
    betas: tuple[float, float] = (0.9, 0.999)  # the first is SGD's momentum
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["constant", "cosine", "linear", "polynomial"] = "constant"
    warmup: float = Field(0, ge=0, lt=1)  # as a share of all steps
    clip_norm: float | None = Field(None, gt=0)
    validate_every: int = Field(1, ge=1)  # epochs
    patience: int | None = Field(None, ge=1)  # validations without a gain, after which training ends
    keep: Literal["best", "last"] = "best"
    mixed_precision: bool = True  # on a GPU
    workers: int | None = Field(None, ge=0)  # threads that read samples; by default for images on a GPU alone
    checkpoint_seconds: float = Field(60, ge=0)


class Stage1(Schema):
    """Pretraining on reports. What it does not name, it takes from the recipe's own `network` and `training`."""

    architecture: str
    network: dict[str, Any] = Field(default_factory=dict)
    training: dict[str, Any] = Field(default_factory=dict)
    validation: float = Field(0.1, ge=0, lt=1)  # the share of the pairs that chooses the checkpoint
    optional: bool = False  # runs only where pairs are given


class Recipe(Schema):
    name: str
    description: str = ""
    architecture: str
    network: dict[str, Any] = Field(default_factory=dict)  # the architecture's own options
    training: TrainingSettings = TrainingSettings()
    split: SplitSettings = SplitSettings()
    init: Path | None = None  # a model folder to start from
    stage1: Stage1 | None = None


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}


def load_recipe(name_or_path: str | Path, overrides: Sequence[str] | Mapping[str, Any] = ()) -> Recipe:
    """Overrides are `section.key=value` with a YAML value, or a mapping from such keys to values."""
    path = _find(str(name_or_path), Path())
    values = _read(path, ())
    for key, value in overrides.items() if isinstance(overrides, Mapping) else map(_parse, overrides):
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise explain(error, f"Recipe {name_or_path}") from error


def _find(name: str, beside: Path) -> Path:
    path = built_in_recipes().get(name.lower(), beside / name)
    if not path.is_file():
        raise InputError(f"Unknown recipe '{name}': give one of {', '.join(built_in_recipes())}, or a YAML file.")
    return path.resolve()


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path in children:
        raise InputError(f"{path} extends itself.")
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a recipe: it should hold keys and values.")
    values.setdefault("name", path.stem)
    if values.get("init"):
        values["init"] = path.parent / str(values["init"])
    parent = values.pop("extends", None)
    return _merge(_read(_find(str(parent), path.parent), (*children, path)), values) if parent else values


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _parse(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise InputError(f"'{override}' is not a setting: write it as in training.epochs=5.")
