"""What a comparison will train and test on, settled and checked before any training starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError
from pacs_models.evaluation.answers import seen_by
from pacs_models.evaluation.columns import column_of
from pacs_models.evaluation.wording import count_of
from pacs_models.recipes import Recipe, load_recipe
from pacs_models.schema import explain
from pacs_models.splits import Splits, split
from pacs_models.tables import column_name
from pacs_models.tasks import Task

TEST = "Test split"
NAME = re.compile(r"\w[\w.+ -]{0,63}")  # It becomes a folder.


@dataclass(frozen=True)
class Plan:
    dataset: Dataset  # without the sites that are held out
    pairs: Dataset | None
    splits: Splits  # of its labelled rows
    test_sets: dict[str, Dataset]
    notes: list[str]


def named_recipes(given: Sequence[str], settings: Sequence[str] = ()) -> dict[str, Recipe]:
    """Each is RECIPE or NAME=RECIPE. A setting is KEY=VALUE for all of them, or NAME:KEY=VALUE for one, which wins."""
    sources: dict[str, str] = {}
    for one in given:
        name, _, source = one.rpartition("=")
        name = name or load_recipe(source).name
        if not NAME.fullmatch(name):
            raise InputError(f"'{name}' cannot name a recipe: use letters, digits and hyphens, as in small=lvo.")
        if name.lower() in map(str.lower, sources):
            raise InputError(f"Two recipes are named {name}. Give one another name, as in other={source}.")
        sources[name] = source
    own: dict[str, list[str]] = {name.lower(): [] for name in ("", *sources)}
    for setting in settings:
        name = setting.partition("=")[0].rpartition(":")[0]
        if name.lower() not in own:
            raise InputError(f"'{setting}' is for none of these recipes: {', '.join(sources)}.")
        own[name.lower()].append(setting.removeprefix(f"{name}:"))
    return {name: load_recipe(source, own[""] + own[name.lower()]) for name, source in sources.items()}


def make_plan(
    recipes: Sequence[Recipe],
    dataset: Dataset,
    tasks: Sequence[Task],
    pairs: Dataset | None = None,
    outside: Sequence[Dataset] = (),
    hold_out: Sequence[str] = (),
) -> Plan:
    """`hold_out` is of COLUMN=VALUE. Patients of an outside site take no part in training or pretraining."""
    from pacs_models.training.examples import labelled

    if any(recipe.split != recipes[0].split for recipe in recipes):
        raise InputError("The recipes split the patients differently. Give them one `split`, as in split.test=0.2.")
    if pairs and not any(recipe.stage1 for recipe in recipes):
        raise InputError("None of these recipes has a stage 1, so nothing would read the pairs.")
    sources = {_source(recipe) for recipe in recipes}
    notes = []
    sites = {}
    for table in outside:
        name = f"Outside: {table.path.name}"
        sites[f"Outside: {table.path}" if name in sites else name] = table
    for site in hold_out:
        sites[f"Outside: {site}"] = dataset.subset(_at_site(dataset, site))
        if not sites[f"Outside: {site}"].rows:
            raise InputError(f"No row of {dataset.path} has {site}. Write a site as COLUMN=VALUE.")
    barred = {row.patient for site in sites.values() for row in site.rows}
    inside = [row for row in dataset.rows if row.patient not in barred]
    if not inside:
        raise InputError(f"Every patient of {dataset.path} is at an outside site, which leaves none to train on.")
    if len(inside) < len(dataset.rows):
        notes.append(f"Kept out of training: {count_of(len(dataset.rows) - len(inside))} of outside sites' patients.")
    if pairs:
        known = [site for site in hold_out if column_name(site.partition("=")[0]) in pairs.columns]
        barred |= {row.patient for site in known for row in _at_site(pairs, site)}
        pairs = pairs.subset(row for row in pairs.rows if row.patient not in barred)

    def usable(table: Dataset, where: str) -> Dataset:
        known = labelled(table, tasks).rows
        if len(known) < len(table.rows):
            notes.append(f"{where}: no label for {count_of(len(table.rows) - len(known))}.")
        rows = [row for row in known if len(sources) == 1 or (row.text and (row.volumes or row.study))]
        if not rows:
            raise InputError(f"{table.path} has no labelled row with both a report and images, as these recipes need.")
        if len(rows) < len(known):
            notes.append(f"{where}: left out {count_of(len(known) - len(rows))} without both a report and images.")
        return table.subset(rows)

    dataset = dataset.subset(inside)
    chosen = {row.id for row in usable(dataset, dataset.path.name).rows}
    sides = split(dataset.rows, recipes[0].split)  # An unlabelled row's `split` cell counts too, as in training.
    splits = Splits(*(tuple(r for r in side if r.id in chosen) for side in (sides.train, sides.validation, sides.test)))
    test_sets = {TEST: dataset.subset(splits.test)} if splits.test else {}
    test_sets |= {name: usable(site, name) for name, site in sites.items()}
    if not test_sets:
        raise InputError("No labelled row falls in the test split. Add patients, or raise split.test.")
    tested = [row for table in test_sets.values() for row in table.rows]
    for recipe in recipes:
        if recipe.init and (seen := seen_by(recipe.init, tested)):
            raise InputError(f"{recipe.name} starts from a model that has seen {count_of(len(seen), 'test patient')}.")
    return Plan(dataset, pairs, splits, test_sets, notes)


def _source(recipe: Recipe) -> str:
    from pacs_models.networks import network_class
    from pacs_models.networks.classifier import Classifier

    architecture = network_class(recipe.architecture)
    if not issubclass(architecture, Classifier):
        raise InputError(f"The recipe {recipe.name} trains no classifier, so it cannot be compared.")
    try:
        architecture.Options.model_validate(recipe.network)
    except ValidationError as error:
        raise explain(error, f"Recipe {recipe.name}, network") from error
    return architecture.source


def _at_site(dataset: Dataset, site: str) -> list[Row]:
    name, _, value = site.partition("=")
    column = column_of(dataset, name)
    return [row for row in dataset.rows if value and column_name(row.cells[column]) == column_name(value)]
