"""`pull`: the studies that a person asks for."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pacs_bridge.archive import digest
from pacs_bridge.intake.images import abort_open_transfers
from pacs_bridge.pacs.answers import is_uid
from pacs_bridge.pacs.interface import ListedStudy, PeerUnavailable, StudyQuery
from pacs_bridge.pull.fetching import fetch_study
from pacs_bridge.pull.wanted import looks_like
from pacs_bridge.settings.peers import RisSettings
from pacs_bridge.site import Site
from pacs_bridge.site_tables import ACCESSION, STUDY_UID, lines_of, table_with
from pacs_models.errors import InputError


@dataclass(frozen=True)
class Pulled:
    asked: str
    study_uid: str
    outcome: str
    failed: bool = False


def only_pacs(site: Site) -> str:
    names = {route.source for route in site.settings.routes if route.source} or {
        name for name, peer in site.settings.peers.items() if not isinstance(peer, RisSettings)
    }
    if len(names) != 1:
        raise InputError(f"Say which PACS with --from: {', '.join(sorted(names)) or 'there is none under `peers`'}.")
    return names.pop()


def queries_for(keys: Sequence[str]) -> list[StudyQuery]:
    """An accession number has at most 16 characters, so a longer dotted number is a study UID."""
    keys = list(dict.fromkeys(key.strip() for key in keys if key.strip()))
    return [StudyQuery(study_uid=key) if is_uid(key) and len(key) > 16 else StudyQuery(accession=key) for key in keys]


def queries_in(table: Path) -> list[StudyQuery]:
    """A row's study UID where it has one, else its accession number."""
    if (listed := table_with(table, STUDY_UID + ACCESSION)) is None:
        raise InputError(f"{table} has no column named `accession` or `study_uid`.")
    queries = (
        StudyQuery(study_uid=uid) if (uid := line.get(*STUDY_UID)) else StudyQuery(accession=line.id(*ACCESSION))
        for line in lines_of(listed)
    )
    return [query for query in dict.fromkeys(queries) if query != StudyQuery()]


def queries_between(site: Site, first: date, last: date) -> list[StudyQuery]:
    if first > last:
        raise InputError(f"The range begins ({first}) after it ends ({last}).")
    modalities = sorted({route.modality for route in site.settings.routes})
    return [StudyQuery(modality=each, first_day=first, last_day=last) for each in modalities]


def pull(site: Site, source: str, queries: Sequence[StudyQuery], *, dry_run: bool = False) -> Iterator[Pulled]:
    """A study asked for by number is taken whatever its description; a range takes only what fits a route."""
    pacs = site.pacs(source)
    for query in queries:
        asked, found = query.study_uid or query.accession, False
        for study in pacs.studies(query):
            found = True
            if pulled := _pull_study(site, source, study, asked, dry_run):
                yield pulled
        if asked and not found:
            yield Pulled(asked, "", "the PACS has no such study", failed=True)


def _pull_study(site: Site, source: str, study: ListedStudy, asked: str, dry_run: bool) -> Pulled | None:
    routes = [
        route
        for route in site.settings.routes
        if looks_like(route, set(study.modalities), "" if asked else study.description)
    ]
    name = asked or study.accession
    if not routes:
        return Pulled(name, study.study_uid, "no route takes its modality", failed=True) if asked else None
    if dry_run:
        return Pulled(name, study.study_uid, "would be pulled")
    receiver = f"pull-{digest(study.study_uid)}"
    abort_open_transfers(site, receiver, before=time.time())  # of a pull that was killed
    try:
        fetch_study(site, source, study.study_uid, routes, receiver)
    except PeerUnavailable as error:
        return Pulled(name, study.study_uid, str(error), failed=True)
    return Pulled(name, study.study_uid, f"{len(site.archive.image_files(study.study_uid))} objects are here")
