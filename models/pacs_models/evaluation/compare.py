"""Recipes trained over several seeds on the same splits, and scored on the same patients."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console

from pacs_models.aids import require_aids
from pacs_models.card import read_card
from pacs_models.dataset import Dataset
from pacs_models.errors import InputError
from pacs_models.evaluation import columns, experiment
from pacs_models.evaluation.answers import Answers, Truth, aid_notes, ask, open_model, seen_by
from pacs_models.evaluation.plan import make_plan
from pacs_models.evaluation.results import Comparison, Entrant, Experiment
from pacs_models.evaluation.timing import time_model
from pacs_models.recipes import Recipe
from pacs_models.roles import Role
from pacs_models.tasks import Task

Removed = tuple[Role, ...]
ByRecipe = dict[str, list[Answers]]  # an entry in the list for each seed


def compare(
    recipes: Mapping[str, Recipe],
    dataset: Dataset,
    tasks: Sequence[Task],
    out: Path,
    *,
    seeds: int = 5,
    pairs: Dataset | None = None,
    outside: Sequence[Dataset] = (),
    hold_out: Sequence[str] = (),
    without: Sequence[Removed] = (),
    readers: Sequence[str] = (),
    timing: bool = False,
    gate: bool = True,
    aids: Sequence[Path] = (),
    overwrite: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Models go to `out/models/NAME/seed-N`. The same call again trains only what is not finished there."""
    if not (recipes and tasks and seeds > 0):
        raise InputError("A comparison needs a recipe, a seed and a task. Name the task with --task.")
    for table in (dataset, *outside):  # A wrong label or reader is named before torch takes its seconds to load.
        columns.check_readers(readers if table is dataset else (), table, tasks)
    plan = make_plan(list(recipes.values()), dataset, tasks, pairs, outside, hold_out)
    require_aids(aids)
    for aid in aids:
        if any(seen_by(aid, table.rows) for table in plan.test_sets.values()):
            raise InputError(f"{aid} has seen test patients. Train it on the same split, or on other patients.")

    from pacs_models.pretraining.stages import train_in_stages

    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
    conditions = [(test_set, removed) for test_set in plan.test_sets for removed in dict.fromkeys([(), *without])]
    answers: dict[tuple[str, Removed], ByRecipe] = {condition: defaultdict(list) for condition in conditions}
    versions: dict[str, dict[int, str]] = defaultdict(dict)
    entrants: list[Entrant] = []
    demo = any(read_card(aid).demo for aid in aids)
    for name, recipe in recipes.items():
        for seed in range(seeds):
            console.print(f"{name}, seed {seed}: run {len(entrants) * seeds + seed + 1} of {len(recipes) * seeds}.")
            folder = out / "models" / name / f"seed-{seed}"
            card = train_in_stages(
                recipe, plan.dataset, tasks, folder, seed,
                pairs=plan.pairs, splits=plan.splits, overwrite=overwrite, quiet=quiet,
            )  # fmt: skip
            versions[name][seed], demo = card.version, demo or card.demo
            model = open_model(folder, gate, aids)
            for test_set, removed in conditions:
                answers[test_set, removed][name].append(ask(model, plan.test_sets[test_set], removed, quiet))
            timed = time_model(model, next(iter(plan.test_sets.values()))) if timing and seed == seeds - 1 else None
            del model  # The next one needs its memory.
        entrants.append(Entrant(name=name, source=card.source, recipe=card.recipe, timing=timed))

    def one(task: Task, test_set: str, removed: Removed) -> Experiment:
        truth, given = Truth.of(plan.test_sets[test_set], task), answers[test_set, removed]
        scored = {name: [run.scored(truth) for run in runs] for name, runs in given.items()}
        shared, complete = experiment.shared_rows(scored), answers[test_set, ()] if removed else {}
        table = [
            experiment.recipe_scores(name, truth, shared, runs, versions[name], complete.get(name, ()))
            for name, runs in given.items()
        ]
        # Readers saw every contrast, and read the main table.
        were_read = not removed and truth.dataset.path == dataset.path
        return Experiment(
            task=task,
            test_set=test_set,
            without=removed,
            labelled=len(shared),
            scored=int(shared.sum()),
            positives=int(truth.positive[shared].sum()),
            recipes=table,
            pairs=experiment.pairs(table, scored, shared),
            readers=columns.readers(readers if were_read else (), truth, shared, len(tasks) == 1),
        )

    return Comparison(
        data=dataset.path.name,
        data_fingerprint=dataset.fingerprint(),
        synthetic_data=any(row.synthetic for table in plan.test_sets.values() for row in table.rows),
        demo_model=demo,
        gate=gate,
        notes=[*plan.notes, *aid_notes(aids)],
        seeds=list(range(seeds)),
        split={side: len(rows) for side, rows in vars(plan.splits).items()},
        recipes=entrants,
        experiments=[one(task, *condition) for task in tasks for condition in conditions],
    )
