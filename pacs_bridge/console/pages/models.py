"""Routes and their models: pausing the one, and withdrawing the results of the other."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from pacs_bridge.cases import recall
from pacs_bridge.console.visit import Admitted, heads_of, typed
from pacs_bridge.monitoring.recent import RUNS, recent, share
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import PAUSED

router = APIRouter(prefix="/models")


@router.get("")
def show(visit: Admitted) -> Response:
    site = visit.site
    with site.records.read() as session:
        answers = {route: recent(session, route).answers for route in site.settings.route}
        paused = marks(session, PAUSED)
    return visit.page(
        "models", cards=site.cards, answers=answers, paused=paused, heads_of=heads_of, share=share, window=RUNS
    )


@router.post("/routes/{route}/{verb}")
def pause(visit: Admitted, route: str, verb: Literal["pause", "resume"]) -> Response:
    action = partial(recall.set_paused, visit.site, route, visit.actor, paused=verb == "pause")
    return visit.act(action, f"The route is {'paused' if verb == 'pause' else 'running'}.", "/models")


@router.get("/withdraw")
def ask_first(visit: Admitted, model: str) -> Response:
    model = typed(model)
    with visit.site.records.read() as session:
        results, paused = recall.results_of_model(session, model), marks(session, PAUSED)
    running = [
        route
        for route, cards in visit.site.cards.items()
        if route not in paused and any(card.version == model for card in cards)
    ]
    return visit.page("withdraw", model=model, results=results, running=running)


@router.post("/withdraw")
def withdraw(visit: Admitted, model: Annotated[str, Form()]) -> Response:
    action = partial(recall.withdraw_model, visit.site, model, visit.actor)
    return visit.act(action, "Results being withdrawn: {}.", "/models")
