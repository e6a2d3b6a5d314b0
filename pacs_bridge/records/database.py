"""The database of records: SQLite in the data folder, or PostgreSQL."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, create_engine, event, inspect, make_url, select, text, update
from sqlalchemy.orm import Session

from pacs_bridge.bell import DISPATCH, Bell
from pacs_bridge.records.tables import Case, Mark

SCHEMA = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")


def open_engine(url: str, *, durable: bool = True) -> Engine:
    # Parameters are hidden from errors, and so from logs, because they hold patient data.
    if not url.startswith("sqlite"):
        postgres = make_url(url).set(drivername="postgresql+psycopg")
        return create_engine(postgres, hide_parameters=True, pool_pre_ping=True, max_overflow=20)
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 60}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in (
            "journal_mode=WAL",
            f"synchronous={'FULL' if durable else 'NORMAL'}",
            "foreign_keys=ON",
            "secure_delete=ON",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class Records:
    """Opening the records brings them up to this release's schema."""

    def __init__(self, data_dir: Path, url: str | None = None) -> None:
        self.engine = open_engine(url or f"sqlite:///{data_dir / 'records.sqlite'}")
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._dispatcher = Bell(data_dir, DISPATCH)
        self._writing = Lock()  # Threads queue here: SQLite would have each sleep and look again.
        self._lock = data_dir / "schema.lock"
        with self.exclusive():
            with self.engine.connect() as connection:
                current = _schema_of(connection) == SCHEMA
            if not current:
                with self.write() as session:
                    self._migrate(session.connection())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Only one process at a time may change a schema."""
        with self._lock.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends. Writers take turns, on either database: keep it short."""
        with self._writing, Session(self.engine, expire_on_commit=False) as session, session.begin():
            turn = "BEGIN IMMEDIATE" if self.is_sqlite else "SELECT pg_advisory_xact_lock(1346454355)"
            session.connection().exec_driver_sql(turn)
            yield session
        self._dispatcher.ring()

    @staticmethod
    def _migrate(connection: Connection) -> None:
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "head")


def _schema_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def touch(session: Session, *where: ColumnElement[bool]) -> None:
    """Have these cases reviewed at once."""
    now = time.time()
    changes = update(Case).where(*where).values(due_at=now, updated_at=now, revision=Case.revision + 1)
    session.execute(changes, execution_options={"synchronize_session": False})


def marks(session: Session, kind: str) -> dict[str, float]:
    return {mark.name: mark.value for mark in session.scalars(select(Mark).where(Mark.kind == kind))}
