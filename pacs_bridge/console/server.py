"""The console's process, apart from the listeners so that no page can slow them.

`serve` opens the port and hands it over, with the arguments CONFIG DESCRIPTOR.
"""

import asyncio
import gc
import logging
import os
import socket
import sys
from pathlib import Path

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from pacs_bridge.console.app import create_app
from pacs_bridge.console.owner import OWNER, PASSWORD_FILE
from pacs_bridge.process import start_logging
from pacs_bridge.site import Site

log = logging.getLogger("pacs_bridge.console")
NICENESS = 5  # after stroke, before routine work


def create_server(site: Site) -> uvicorn.Server:
    web = site.settings.web

    class Impatient(H11Protocol):
        """uvicorn waits for ever for a request to arrive, so silent connections would use up the limit."""

        timer: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.timer = self.loop.call_later(web.idle_seconds, self.drop_if_silent)

        def on_response_complete(self) -> None:
            self.timer.cancel()
            self.timer = self.loop.call_later(web.idle_seconds, self.drop_if_silent)
            super().on_response_complete()

        def drop_if_silent(self) -> None:
            if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
                self.transport.close()

    context = web.tls.server_context() if web.tls else None
    config = uvicorn.Config(
        create_app(site),
        http=Impatient,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=web.max_connections + 1,
        timeout_graceful_shutdown=5,
        ssl_context_factory=(lambda *_: context) if context else None,
    )
    return uvicorn.Server(config)


if __name__ == "__main__":
    start_logging()
    os.nice(NICENESS)
    site = Site.open(Path(sys.argv[1]))
    server = create_server(site)
    if not site.settings.web.users:
        log.info("Sign in to the console as %s, with the password in %s", OWNER, site.settings.data_dir / PASSWORD_FILE)
    gc.freeze()  # or a page now and then waits while all that was imported is searched for garbage
    server.run([socket.socket(fileno=int(sys.argv[2]))])
