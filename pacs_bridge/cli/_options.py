"""What the commands of a site share."""

import os
import pwd
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pacs_bridge.site import Site

DEFAULT_CONFIG = Path("pacs-bridge.yaml")
Config = Annotated[Path, typer.Option("--config", "-c", envvar="PACS_BRIDGE_CONFIG", help="The site's settings.")]
CaseKey = Annotated[str, typer.Argument(metavar="CASE", help="A study UID or an accession number.")]


def open_site(config: Path) -> "Site":
    from pacs_bridge.site import Site

    return Site.open(config)


def case_id(site: "Site", key: str) -> int:
    from pacs_bridge.cases.listing import find_case

    with site.records.read() as session:
        return find_case(session, key).id


def actor() -> str:
    """For the audit log."""
    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run under a user ID with no name.
        return f"uid {os.getuid()}"
