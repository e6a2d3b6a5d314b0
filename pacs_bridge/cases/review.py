"""Reviews a case: asks each of its tracks for the next step, and writes down what follows."""

import time

from sqlalchemy import update

from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.cases.plan import Analyse, Rest, Track, analysis_in, hold, result_state, tracks_of
from pacs_bridge.pull.wanted import want_rest_of
from pacs_bridge.records.tables import Case, Event, Run, State
from pacs_bridge.site import Site

BY_NEED = list(State)


def review(site: Site, case_id: int) -> None:
    """Decides outside the transaction, since headers are slow to read, and writes only if nothing came meanwhile."""
    with site.records.read() as session:
        case = session.get(Case, case_id)
        if case is None:
            return
        facts = load_facts(site, session, case)
    now = time.time()
    steps = [(track, track.next_step(now)) for track in tracks_of(site.settings, site.cards, facts)]
    rests = [(track, step) for track, step in steps if isinstance(step, Rest)]
    state, reason = _summary(facts, steps)

    with site.records.write() as session:
        unchanged = update(Case).where(Case.id == case.id, Case.revision == case.revision)
        written = session.connection().execute(
            unchanged.values(
                state=state,
                reason=reason,
                reports=len(facts.joined(training_too=True).versions),
                due_at=min((rest.until for _, rest in rests if rest.until), default=None),
                revision=case.revision + 1,
            )
        )
        if not written.rowcount:
            return
        if reason != case.reason:
            session.add(Event(case_id=case.id, text=reason))
        for track, step in steps:
            route = track.route
            if (analyse := analysis_in(step)) and not track.is_running:
                run = Run(
                    case_id=case.id, route=route.name, destination=track.destination, urgent=track.urgent, due_at=now
                )
                run.fingerprint, run.withdrawal = analyse.fingerprint, analyse.request.withdraw
                session.add(run)
            if isinstance(step, Rest) and step.fetch_every is not None and route.source:
                quiet_at = max(each.last_image_at for each in facts.transfers) + site.settings.dicom.quiet_seconds
                want_rest_of(session, route, facts.study, quiet_at, step.fetch_every)


def _summary(facts: Facts, steps: list[tuple[Track, Rest | Analyse]]) -> tuple[State, str]:
    """The state that most needs a person, with the reasons of the tracks that are in it."""
    if not steps:
        rest = hold(facts, facts.joined(training_too=True)) or Rest(State.SKIPPED, "No route fits it.")
        return rest.state, rest.reason
    rests = []
    for track, step in steps:
        busy = isinstance(step, Analyse) or track.is_running
        rests.append(
            (track.route.name, step if isinstance(step, Rest) and not busy else Rest(State.ANALYSING, "Analysing."))
        )
        # Whatever else a track waits for, a result that has not arrived stays in sight.
        if track.current and track.current.outstanding:
            rests.append((track.route.name, result_state(track.current)))
    state = min((rest.state for _, rest in rests), key=BY_NEED.index)
    shown = {state, State.FAILED}
    return state, " ".join(dict.fromkeys(f"{name}: {rest.reason}" for name, rest in rests if rest.state in shown))
