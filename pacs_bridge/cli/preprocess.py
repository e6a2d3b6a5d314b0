"""A study as models see it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pacs_apps.request import RoleRule
    from pacs_models.imaging.grid import Preprocessed
    from pacs_models.roles import Role

app = typer.Typer()


@app.command()
def preprocess(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A DICOM study, or a folder of <role>.nii.gz.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    native: Annotated[
        bool, typer.Option("--native", help="Write each series that is a volume, unprocessed, as <series_uid>.nii.gz.")
    ] = False,
    role: Annotated[list[str] | None, typer.Option(help="Take only this role. May be repeated.")] = None,
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=PATTERN", help="Give a role, or 'none', to series whose description matches."),
    ] = None,
    order: Annotated[str, typer.Option(help="The ordered procedure, as in 'CTA head and neck'.")] = "",
) -> None:
    """Strip and register a study. Writes <role>.nii.gz, brain_mask.nii.gz, qc.png and qc.json."""
    if native:
        _write_native(source, out)
        return
    from pacs_models.errors import UnfitInput
    from pacs_models.imaging import files, quality_picture

    roles, rules = [_role(name) for name in role or ()], [_rule(text) for text in use or ()]
    earlier = _earlier_output(source, out)
    try:
        head = _preprocessed(source, roles, rules, order)
    except UnfitInput as refusal:
        _remove(earlier)
        files.write_refusal(out, refusal)
        raise
    _remove(earlier)
    files.write_preprocessed(out, head)
    quality_picture.draw(head, out / files.QUALITY_PICTURE)
    typer.echo(f"Wrote {', '.join(head.volumes)} to {out}. Look at {out / files.QUALITY_PICTURE}.")


def _write_native(source: Path, out: Path) -> None:
    from pacs_apps.volumes.native import write_native
    from pacs_models.errors import UnfitInput

    outcomes = [outcome for _, outcome in write_native(source, out)]
    causes = [str(outcome) for outcome in outcomes if not isinstance(outcome, Path)]
    if len(causes) == len(outcomes):
        raise UnfitInput("; ".join(causes))
    for outcome in outcomes:
        typer.echo(outcome, err=not isinstance(outcome, Path))


def _preprocessed(source: Path, roles: "list[Role]", rules: "list[RoleRule]", order: str) -> "Preprocessed":
    from pacs_apps.analysis.pixels import preprocess_series
    from pacs_apps.series import scan
    from pacs_apps.volumes import chosen_series
    from pacs_models.errors import InputError, UnfitInput
    from pacs_models.imaging.files import read_native
    from pacs_models.imaging.preprocess import preprocess as to_grid
    from pacs_models.roles import ROLES

    named = ((role, source / f"{role}{suffix}") for role in roles or ROLES for suffix in (".nii", ".nii.gz"))
    if paths := {role: path for role, path in named if path.is_file()}:
        return to_grid(read_native(paths))
    if any(source.glob("*.nii*")) and not scan(source):
        raise InputError(f"{source} holds no NIfTI file named for a role: {', '.join(roles or ROLES)}, then .nii.gz")
    if series := chosen_series(source, roles or None, rules, order):
        return preprocess_series(series)
    raise UnfitInput(f"No series is a {', '.join(roles or ROLES)} of the head; `pacs-bridge inspect` says why for each")


def _rule(text: str) -> "RoleRule":
    from pacs_apps.request import RoleRule
    from pacs_models.errors import InputError

    name, equals, pattern = text.partition("=")
    if not equals:
        raise InputError(f"--use takes ROLE=PATTERN, not '{text}'")
    return RoleRule(description=pattern, role=None if name == "none" else _role(name))


def _role(name: str) -> "Role":
    from pacs_models.errors import InputError
    from pacs_models.roles import ROLES

    for role in ROLES:
        if role == name.strip().lower():
            return role
    raise InputError(f"'{name}' is not a role; the roles are {', '.join(ROLES)}")


def _earlier_output(source: Path, out: Path) -> list[Path]:
    """What an earlier run left in `out`. It must go, or two patients' volumes would lie there as one."""
    from pacs_models.errors import InputError
    from pacs_models.imaging.files import BRAIN_MASK, QUALITY, QUALITY_PICTURE
    from pacs_models.roles import ROLES

    names = (*(f"{role}.nii.gz" for role in ROLES), BRAIN_MASK, QUALITY_PICTURE)
    found = [out / name for name in names if (out / name).exists()]
    if found and (not (out / QUALITY).exists() or out.resolve() == source.resolve()):
        raise InputError(f"{found[0]} would be overwritten: give --out another folder")
    return found


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink()
