"""The console under test, a real Chromium, and a real OHIF."""

import re
import shutil
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import httpx
import pytest
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse

from pacs_bridge.console.owner import OWNER, owner_password
from pacs_bridge.console.server import create_server
from tests.support.outside import free_port, program, wait_for

OHIF_VERSION = "3.13.2"
BUILD = Path(__file__).parents[2] / "build"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
]
WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
OHIF_CONFIG = """window.config = {
  routerBasename: "/", extensions: [], modes: [], showStudyList: true, maxNumberOfWebWorkers: 1,
  investigationalUseDialog: {option: "never"}, showWarningMessageForCrossOrigin: false, showCPUFallbackMessage: false,
  defaultDataSourceName: "pacs",
  dataSources: [{namespace: "@ohif/extension-default.dataSourcesModule.dicomweb", sourceName: "pacs", configuration: {
    name: "pacs", qidoRoot: "/dicom-web", wadoRoot: "/dicom-web", imageRendering: "wadors",
    thumbnailRendering: "wadors", enableStudyLazyLoad: true, omitQuotationForMultipartRequest: true}}],
};"""


@contextmanager
def _running(server, port):
    with socket.create_server(("127.0.0.1", port)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        wait_for(lambda: server.started or not thread.is_alive())
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


class Visitor(httpx.Client):
    """Follows links and fills in forms as a browser does."""

    def __init__(self, url, **options):
        super().__init__(base_url=url, **{"follow_redirects": True, "trust_env": False, "timeout": 60} | options)

    def token(self):
        return re.search(r'name="token" value="(\w+)"', self.get("/").text)[1]

    def submit(self, url, **fields):
        return self.post(url, data={"token": self.token(), **fields})


@contextmanager
def signed_in(site):
    """A visitor to the running console of a site that names no users."""
    with Visitor(f"http://127.0.0.1:{site.settings.web.port}") as visitor:
        visitor.submit("/login", name=OWNER, password=owner_password(site.settings.data_dir)).raise_for_status()
        yield visitor


@contextmanager
def console(site):
    """The console's own server, in a thread. Gives its URL."""
    web = site.settings.web
    with _running(create_server(site), web.port):
        yield f"http{'s' if web.tls else ''}://127.0.0.1:{web.port}"


@contextmanager
def chromium(*flags, **context):
    """A page."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[*FLAGS, *flags])
        try:
            page = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | context).new_page()
            page.set_default_timeout(60_000)
            yield page
        finally:
            browser.close()


def ohif_files():
    """Fetched with npm once, so call it before leaving the network."""
    folder = BUILD / f"ohif-{OHIF_VERSION}"
    if not (folder / "dist").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        npm = shutil.which("npm") or pytest.skip("npm is not installed")
        subprocess.run([npm, "pack", "--silent", f"@ohif/app@{OHIF_VERSION}"], cwd=folder, check=True)
        with tarfile.open(archive := next(folder.glob("*.tgz"))) as tar:
            tar.extractall(folder, filter="data")
        (folder / "package" / "dist").rename(folder / "dist")
        archive.unlink()
    return folder / "dist"


@contextmanager
def ohif(files, orthanc):
    """The viewer and Orthanc's DICOMweb from one origin. Gives its URL."""
    app, port = FastAPI(openapi_url=None), free_port()

    @app.get("/dicom-web/{rest:path}")
    def dicom_web(request: Request, rest: str):
        answer = orthanc.http.get(
            f"/dicom-web/{rest}?{request.url.query}",
            headers={name: request.headers[name] for name in ("accept", "host")},
        )
        return Response(answer.content, answer.status_code, media_type=answer.headers.get("content-type"))

    @app.get("/{name:path}")
    def static(name: str):
        # As shipped, these three point at public servers.
        scripts = {"app-config.js": OHIF_CONFIG, "init-service-worker.js": "", "sw.js": ""}
        if name in scripts:
            return Response(scripts[name], media_type="text/javascript")
        return FileResponse(files / name if (files / name).is_file() else files / "index.html")

    with _running(uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off")), port):
        yield f"http://127.0.0.1:{port}"
