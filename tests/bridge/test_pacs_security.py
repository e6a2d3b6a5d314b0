"""Settings, credentials and TLS."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import TypeAdapter, ValidationError
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import Credentials, DimseSettings, PacsSettings
from pacs_bridge.tls import TlsSettings
from pacs_models.errors import InputError
from tests.support.certificates import certificates
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.retrieval import OWN_AE, MemoryInbox, Relay, running, serving, uids, write_series

parse = TypeAdapter(PacsSettings).validate_python
DIMSE = {"host": "127.0.0.1", "port": 104, "ae_title": "PACS"}
every = pytest.mark.parametrize("protocol", ["dimse", "dicomweb", "orthanc"])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    theirs, ours = certificates(tmp_path_factory.mktemp("keys"), "pacs", "bridge")
    return theirs, ours, *certificates(tmp_path_factory.mktemp("keys"), "stranger")


@pytest.fixture(scope="module")
def secure(tmp_path_factory, keys):
    """Makes clients of an Orthanc that wants a client certificate on both ports, and a password.

    HTTPS ends at a proxy, because Debian's Orthanc 1.10.1 crashes on any HTTPS request.
    """
    folder, theirs = tmp_path_factory.mktemp("secure"), keys[0]
    (folder / "password").write_text("open sesame\n")
    config = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(theirs.certificate),
        "DicomTlsPrivateKey": str(theirs.key),
        "DicomTlsTrustedCertificates": str(theirs.ca),
        "AuthenticationEnabled": True,
        "RegisteredUsers": {"bridge": "open sesame"},
    }
    with (
        loopback_only(),
        orthanc(folder, modalities={"bridge": (OWN_AE, 1)}, **config) as server,
        running(Relay(server.config["HttpPort"], theirs.server_context())) as proxy,
    ):

        def client(protocol, tls, host="127.0.0.1", username="bridge"):
            if protocol == "dimse":
                place = {"host": host, "port": server.dicom_port, "ae_title": server.ae_title, "retrieve": "get"}
            else:
                url = f"https://{host}:{proxy.port}/{'dicom-web' if protocol == 'dicomweb' else ''}"
                place = {"url": url, "credentials": {"username": username, "file": folder / "password"}}
            return connect(parse({"protocol": protocol, "tls": tls, **place}), OWN_AE)

        yield client


@every
def test_threads_share_a_client_that_stores_and_retrieves_over_mutual_tls(secure, keys, protocol, tmp_path):
    pacs, inbox = secure(protocol, keys[1]), MemoryInbox()
    written = [write_series(tmp_path, 2) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda one: pacs.store(one[1]) or pacs.retrieve(one[0], inbox), written))
    assert [inbox.held(series.series_uid) for series, _ in written] == [uids(files) for _, files in written]


@every
def test_pacs_with_an_untrusted_or_misnamed_certificate_is_refused(secure, keys, protocol):
    with pytest.raises(PeerUnavailable, match="certificate verify failed"):
        secure(protocol, keys[1].model_copy(update={"ca": keys[2].ca})).echo()
    with pytest.raises(PeerUnavailable, match="Hostname mismatch"):
        secure(protocol, keys[1], host="localhost").echo()


@every
def test_pacs_that_wants_a_client_certificate_refuses_us_without(secure, keys, protocol):
    with pytest.raises(PeerUnavailable):
        secure(protocol, TlsSettings(ca=keys[1].ca)).echo()


@pytest.mark.parametrize("protocol", ["dicomweb", "orthanc"])
def test_wrong_login_is_named(secure, keys, protocol):
    with pytest.raises(PeerUnavailable, match="401 Unauthorized"):
        secure(protocol, keys[1], username="nobody").echo()


@pytest.mark.parametrize("required", [None, False])
def test_listener_with_an_authority_wants_client_certificates_unless_told_not_to(keys, required):
    theirs, ours, stranger = keys
    ae = AE("PACS")
    ae.add_supported_context(Verification)

    def admits(tls):
        try:
            return connect(parse({**DIMSE, "port": port, "tls": tls}), OWN_AE).echo() is None
        except PeerUnavailable:
            return False

    context = theirs.model_copy(update={"require_client_certificate": required}).server_context()
    with serving(ae, [], ssl_context=context) as port:
        assert admits(ours)
        assert admits(TlsSettings(ca=ours.ca)) == (required is False)
        assert admits(stranger.model_copy(update={"ca": ours.ca})) == (required is False)


def test_port_that_accepts_and_says_nothing_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(PeerUnavailable, match="did not answer"):
        connect(parse({**DIMSE, "port": mute.getsockname()[1], "timeouts": {"connect": 0.2}}), OWN_AE).echo()


def test_wrong_tls_files_are_named(keys, tmp_path):
    with pytest.raises(InputError, match=r"absent\.pem"):
        TlsSettings(ca=tmp_path / "absent.pem").client_context()
    with pytest.raises(InputError, match=r"pacs\.pem and .*bridge\.key"):
        TlsSettings(certificate=keys[0].certificate, key=keys[1].key).server_context()


def test_secret_comes_from_the_environment_and_its_absence_is_named(monkeypatch):
    monkeypatch.setenv("PACS_PASSWORD", "open sesame")
    assert Credentials(env="PACS_PASSWORD").secret() == "open sesame"
    monkeypatch.delenv("PACS_PASSWORD")
    with pytest.raises(InputError, match="PACS_PASSWORD"):
        Credentials(env="PACS_PASSWORD").secret()


def test_pacs_is_a_real_dimse_one_unless_the_settings_say_otherwise():
    settings = parse(DIMSE)
    assert (type(settings), settings.test) == (DimseSettings, False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({**DIMSE, "protocol": "ftp"}, "dimse, dicomweb or orthanc"),
        ({**DIMSE, "ae_title": "SEVENTEEN_LETTERS"}, "1 to 16"),
        ({**DIMSE, "tls": {"require_client_certificate": True}}, "needs ca"),
        ({"protocol": "dicomweb", "url": "pacs/dicom-web"}, "expected http"),
        ({"protocol": "dicomweb", "url": "https://me:secret@pacs"}, "under credentials"),
        ({"protocol": "orthanc", "url": "http://pacs", "tls": {}}, "must begin with https"),
        ({"protocol": "orthanc", "url": "http://pacs", "credentials": {"username": "me"}}, "either env"),
    ],
)
def test_wrong_settings_name_the_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        parse(settings)
