"""Who gets into the console, and what it gives away."""

import socket

import httpx
import pytest
from argon2 import PasswordHasher
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from typer.testing import CliRunner

from pacs_bridge.cli.password import app as password_command
from pacs_bridge.console.access import Access, TooManyAttempts
from pacs_bridge.console.app import create_app
from pacs_bridge.records.tables import Audit, Case, Mark
from pacs_bridge.settings.web import WebSettings
from pacs_bridge.tls import TlsSettings
from pacs_models.errors import InputError
from tests.support.bridge import Desk
from tests.support.browser import Visitor, console
from tests.support.certificates import certificates

PASSWORD = "a long pass phrase"
HASH = PasswordHasher(1, 8, 1).hash(PASSWORD)  # a cheap one
PAUSE = "/models/routes/brain-mri/pause"


@pytest.fixture
def desk(tmp_path, request):
    desk = Desk(tmp_path, {}, web=getattr(request, "param", {}))
    with desk.site.records.write() as session:
        session.add(Case(study_uid="1.2", patient_name="Doe^Jane", patient_id="MRN7"))
    yield desk
    desk.site.records.engine.dispose()


@pytest.fixture
def visitor(desk):
    with console(desk.site) as url, Visitor(url) as visitor:
        yield visitor


def with_web(**settings):
    return pytest.mark.parametrize("desk", [settings], indirect=True)


@pytest.mark.parametrize("desk", [{}, {"users": {"Ana": HASH}}], indirect=True)
def test_nothing_but_the_probes_is_open_before_signing_in(desk, visitor):
    paths = create_app(desk.site).openapi()["paths"]
    token = visitor.token()
    assert len(paths) > 15
    for path in paths.keys() - {"/login", "/healthz", "/metrics"}:
        for method in paths[path]:
            url = path.format(case_id=1, result_id=1, message_id=1, verb="pause", route="brain-mri", name="pacs")
            answer = visitor.request(method, url, data={"token": token}, follow_redirects=False)
            assert (answer.status_code, answer.headers["location"]) == (303, "/login"), path
    assert desk.rows(Audit) == []
    assert visitor.get("/healthz").status_code == visitor.get("/metrics").status_code == 200


@with_web(users={"Ana": HASH})
def test_signing_in_and_out_is_audited_and_ends_the_session(desk, visitor):
    assert visitor.submit("/login", name=PASSWORD, password=PASSWORD).status_code == 401
    assert visitor.submit("/login", name="ana", password="wrong").status_code == 401
    token, before = visitor.token(), dict(visitor.cookies)
    visitor.get("/cases/1")
    page = visitor.post("/login", data={"token": token, "name": " ANA ", "password": PASSWORD})
    assert page.url.path == "/cases/1"
    assert "Doe, Jane" in page.text
    assert "HttpOnly" in page.history[0].headers["set-cookie"]
    during = dict(visitor.cookies)
    with Visitor(visitor.base_url, cookies=before) as planted:
        assert planted.get("/").url.path == "/login"
    visitor.get("/cases/1")
    visitor.submit(PAUSE)
    visitor.submit("/logout")
    with Visitor(visitor.base_url, cookies=during) as copied:
        assert copied.get("/").url.path == "/login"
    assert [(each.actor, each.action, each.subject) for each in desk.rows(Audit)] == [
        ("unknown name", "failed to sign in from 127.0.0.1", ""),
        ("ana", "failed to sign in from 127.0.0.1", ""),
        ("ana", "signed in from 127.0.0.1", ""),
        ("ana", "viewed the case", "1.2"),
        ("ana", "viewed the worklist", ""),
        ("ana", "paused the route", "brain-mri"),
        ("ana", "signed out", ""),
    ]
    assert [visitor.submit("/login", name="ana", password="wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert visitor.submit("/login", name="ana", password=PASSWORD).status_code == 429


def test_site_with_no_users_lets_in_only_who_can_read_its_password_file(desk, visitor):
    path = desk.site.settings.data_dir / "console-password"
    assert path.stat().st_mode & 0o077 == 0
    assert path.read_text().strip() not in visitor.get("/").text
    assert visitor.submit("/login", name="admin", password=PASSWORD).status_code == 401
    assert "Doe, Jane" in visitor.submit("/login", name="admin", password=path.read_text().strip()).text


def test_lockouts_and_sessions_end():
    now = [0]
    access = Access({"ana": HASH}, 600, lambda: now[0])
    for number in range(20):
        assert access.sign_in(f"name{number}", PASSWORD, "here") is None
    with pytest.raises(TooManyAttempts):
        access.sign_in("ana", PASSWORD, "here")
    idle = access.sign_in("ana", PASSWORD, "elsewhere")
    now[0] += 901
    assert access.user_of(idle) is None
    busy, seen = access.sign_in("ana", PASSWORD, "here"), []
    for _ in range(87):
        now[0] += 500
        seen.append(access.user_of(busy))
    assert seen == ["ana"] * 86 + [None]


def test_a_form_needs_its_own_browsers_token(desk, visitor):
    token = visitor.token()
    with Visitor(visitor.base_url) as other:
        for fields in ({}, {"token": "é"}, {"token": other.token()}):
            assert visitor.post(PAUSE, data=fields).status_code == 403
    assert visitor.post(PAUSE, data={"token": token}, headers={"sec-fetch-site": "same-site"}).status_code == 403
    assert visitor.get(PAUSE).status_code == 405
    assert visitor.post(PAUSE, data={"token": token, "more": "x" * 20_000}).status_code == 413
    assert desk.rows(Mark) == []


@with_web(users={"ana": HASH}, host_names="Bridge.example")
def test_only_its_own_host_names_are_answered(visitor):
    hosts = {"localhost:80": 200, "[::1]:80": 200, "bridge.example": 200, "127.0.0.1.example": 421, "a@localhost": 421}
    assert {host: visitor.get("/login", headers={"host": host}).status_code for host in hosts} == hosts


def test_foreign_host_name_sees_nothing(visitor):
    assert visitor.get("/", headers={"host": "other.example"}).status_code == 421
    headers = visitor.get("/").headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert headers["cache-control"] == "no-store"


@with_web(allowed=["127.0.0.2"])
def test_an_address_that_is_not_allowed_is_refused_whatever_it_claims(visitor):
    for path in ("/", "/metrics", "/static/console.css"):
        assert visitor.get(path, headers={"x-forwarded-for": "127.0.0.2"}).status_code == 403
    with Visitor(visitor.base_url, transport=httpx.HTTPTransport(local_address="127.0.0.2")) as allowed:
        assert allowed.get("/").status_code == 200


@with_web(idle_seconds=0.2)
def test_a_silent_connection_is_closed(desk, visitor):
    with socket.create_connection(("127.0.0.1", desk.site.settings.web.port), 30) as silent:
        assert silent.recv(1) == b""


def test_tls_asks_for_a_client_certificate(tmp_path):
    server, client = certificates(tmp_path / "tls", "server", "client")
    with console(Desk(tmp_path, web={"tls": server.model_dump()}).site) as url:
        with Visitor(url, verify=client.client_context()) as known:
            assert "Secure" in known.get("/login").headers["set-cookie"]
        with (
            Visitor(url, verify=TlsSettings(ca=server.ca).client_context()) as unknown,
            pytest.raises(httpx.TransportError),
        ):
            unknown.get("/")


@with_web(users={"ana": HASH})
def test_a_view_that_cannot_be_audited_shows_and_logs_nothing_of_the_patient(desk, visitor, monkeypatch, caplog):
    def full():
        raise OperationalError("Doe", None, OSError("disk is full"))

    visitor.post("/login", data={"token": visitor.token(), "name": "ana", "password": PASSWORD}, follow_redirects=False)
    monkeypatch.setattr(desk.site.records, "write", full)
    for path in ("/", "/cases/1"):
        page = visitor.get(path)
        assert page.status_code == 503
        assert "Doe" not in page.text + caplog.text
    assert visitor.get("/system").status_code == 200


@pytest.mark.parametrize(
    ("settings", "lacks"),
    [
        ({"host": "192.0.2.1", "users": {"ana": HASH}}, "allowed"),
        ({"host": "192.0.2.1", "allowed": ["192.0.2.0/24"]}, "users"),
        ({"host": "192.0.2.1", "allowed": ["192.0.2.0/24"], "users": {"ana": HASH}}, "tls"),
        ({"host_names": ["bridge.example"]}, "users"),
    ],
)
def test_a_console_beyond_this_machine_needs_addresses_a_login_and_tls(settings, lacks):
    with pytest.raises(ValidationError, match=f"needs `{lacks}`"):
        WebSettings(**settings)


def test_the_password_commands_hash_works_from_a_file_or_the_environment(tmp_path, monkeypatch):
    hashed = CliRunner().invoke(password_command, input="\ufeffpass phrase cafe\u0301\r\n").stdout
    (tmp_path / "hash").write_text(hashed, "utf-8-sig")
    monkeypatch.setenv("HASH", hashed)
    hashes = WebSettings(users={"a": {"file": tmp_path / "hash"}, "b": {"env": "HASH"}}).password_hashes()
    assert hashes["a"] == hashes["b"]
    assert Access(hashes, 60).sign_in("a", "pass phrase caf\xe9", "here")
    assert isinstance(CliRunner().invoke(password_command, input="short\n").exception, InputError)
    with pytest.raises(InputError, match="must be the hash"):
        WebSettings(users={"a": PASSWORD}).password_hashes()
