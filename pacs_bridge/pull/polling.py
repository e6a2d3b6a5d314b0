"""Watches a PACS that cannot push: Orthanc by its change feed, any other by a query for recent studies."""

import time
from collections.abc import Iterable
from datetime import date, timedelta

from sqlalchemy import select

from pacs_bridge.pacs.interface import ChangeFeed, ListedStudy, StudyQuery
from pacs_bridge.pull.wanted import want, worth_pulling
from pacs_bridge.records.tables import Fetch, Mark
from pacs_bridge.settings.routes import Route
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam

POLLED_AT, FEED_POSITION = "polled", "feed"
GROWING_SECONDS = 3600  # A query cannot tell that a study has grown, so a new one is looked at again for this long.


def poll(site: Site, route: Route) -> None:
    assert route.source
    pacs, started = site.pacs(route.source), time.time()
    with site.records.read() as session:
        position, polled = (session.get(Mark, (kind, route.name)) for kind in (FEED_POSITION, POLLED_AT))
    if isinstance(pacs, ChangeFeed):
        changed, next_position = pacs.changes(int(position.value) if position else None)
        studies = [study for uid in changed for study in pacs.studies(StudyQuery(study_uid=uid))]
        _want(site, route, studies, Mark(kind=FEED_POSITION, name=route.name, value=next_position), changed=True)
    else:
        # From the day before the last poll: an outage loses nothing, nor does a scan that runs past midnight.
        since = date.fromtimestamp(polled.value if polled else started) - timedelta(days=1)
        studies = list(pacs.studies(StudyQuery(modality=route.modality, first_day=since, last_day=date.today())))
        _want(site, route, studies, Mark(kind=POLLED_AT, name=route.name, value=started), changed=False)


def _want(site: Site, route: Route, studies: Iterable[ListedStudy], place: Mark, *, changed: bool) -> None:
    fitting = [
        each.study_uid
        for each in studies
        if worth_pulling(site, route, set(each.modalities), each.description, each.study_date)
    ]
    with site.records.write() as session:
        for study_uid in fitting:
            known = session.scalar(select(Fetch).where(Fetch.key == study_uid, Fetch.route == route.name))
            if changed or known is None or (known.due_at is None and time.time() - known.created_at < GROWING_SECONDS):
                want(session, route, Exam(study_uid=study_uid))
        session.merge(place)
