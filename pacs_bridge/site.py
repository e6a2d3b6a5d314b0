"""One installation: its settings, records and archive. Everything in the service starts from a `Site`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pacs_bridge.archive import Archive, make_folder
from pacs_bridge.pacs.interface import Pacs
from pacs_bridge.records.database import Records
from pacs_bridge.settings import Settings, load_settings
from pacs_bridge.settings.peers import RisSettings
from pacs_bridge.settings.routes import Route
from pacs_models.errors import InputError

if TYPE_CHECKING:
    from pacs_models.card import ModelCard


class Site:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.archive = Archive(settings.data_dir)
        make_folder(self.archive.scratch)
        settings.data_dir.chmod(0o700)
        self.database_url = settings.database_url.get_secret_value() if settings.database_url else None
        # Without its URL, a command would act on new and empty records, and say that all is well.
        elsewhere = settings.data_dir / "records-in-postgresql"
        if not self.database_url and elsewhere.exists():
            raise InputError(f"This site's records are in PostgreSQL ({elsewhere}). Set PACS_BRIDGE_DATABASE_URL.")
        self.records = Records(settings.data_dir, self.database_url)
        if not self.records.is_sqlite:
            elsewhere.touch()

    @classmethod
    def open(cls, config: Path) -> "Site":
        return cls(load_settings(config))

    @cached_property
    def cards(self) -> "dict[str, tuple[ModelCard, ...]]":
        """By route. Refuses a demo model on a route to a real destination."""
        return {route.name: self.cards_of(route) for route in self.settings.routes}

    def cards_of(self, route: Route) -> "tuple[ModelCard, ...]":
        from pacs_models.aids import require_one_of_each
        from pacs_models.card import read_card

        cards = tuple(read_card(folder) for folder in route.models)
        require_one_of_each(cards)
        real = [name for name in route.destinations if not self.settings.is_test(name)]
        if real and (demo := next((card for card in cards if card.demo), None)):
            raise InputError(
                f"Route {route.name} would send results of the demo model {demo.name} to '{real[0]}'. "
                "A demo model goes only to peers marked `test: true`."
            )
        return cards

    def pacs(self, name: str) -> Pacs:
        from pacs_bridge.pacs.connect import connect

        peer = self.settings.peers.get(name)
        if peer is None or isinstance(peer, RisSettings):
            raise InputError(f"There is no PACS named '{name}' under `peers`.")
        return connect(peer, self.settings.dicom.ae_title, self.archive.commitments)
