"""Over real sockets, on loopback."""

import contextlib
import errno
import socket
import threading

import pytest

from pacs_bridge.tls import TlsSettings
from pacs_hl7.acks import read_acks
from pacs_hl7.framing import Deframer, framed
from pacs_hl7.mllp import MllpServer, send
from tests.support.certificates import certificates
from tests.support.hl7 import message, oru

HOST = "127.0.0.1"


@pytest.fixture
def serve():
    """Starts a server whose `stored` lists what it was given."""
    with contextlib.ExitStack() as stack:

        def start(store=None, **options):
            stored = []
            server = MllpServer(HOST, 0, store or (lambda *given: stored.append(given)), **options)
            server.stored = stored
            server.start()
            stack.callback(server.stop)
            return server

        yield start


def connect(server):
    return socket.create_connection((HOST, server.port), timeout=20)


def answers(connection, count):
    deframer, acks = Deframer(10_000), []
    while len(acks) < count and (data := connection.recv(4096)):
        acks += [ack for frame in deframer.feed(data) for ack in read_acks(frame.content)]
    return [(ack.code, ack.control_id) for ack in acks]


def test_one_connection_carries_split_and_joined_blocks(serve):
    server, sent = serve(), [oru("Mass.", control_id=f"C{number}") for number in range(3)]
    stream = b"".join(map(framed, sent))
    with connect(server) as connection:
        connection.sendall(stream[:-1])
        assert answers(connection, 2) == [("AA", "C0"), ("AA", "C1")]
        connection.sendall(stream[-1:])
        assert answers(connection, 1) == [("AA", "C2")]
    assert [raw for raw, _, _ in server.stored] == sent


def test_answer_waits_for_the_store_and_survives_a_stop(serve):
    storing, release = threading.Event(), threading.Event()
    server = serve(lambda *given: (storing.set(), release.wait(20)))
    with connect(server) as connection:
        connection.sendall(framed(oru("Mass.", control_id="C")))
        assert storing.wait(20)
        connection.settimeout(0.1)
        with pytest.raises(TimeoutError):
            connection.recv(1)
        connection.settimeout(20)
        threading.Timer(0.2, release.set).start()
        server.stop()
        assert answers(connection, 1) == [("AA", "C")]


def test_failed_store_is_answered_negatively_without_patient_data(serve, caplog):
    errors = [OSError(errno.ENOSPC, "No space left on device"), ValueError("Phantom^Pat")]

    def store(*given):
        raise errors.pop(0)

    server = serve(store)
    full, other = send(HOST, server.port, oru("Mass.")), send(HOST, server.port, oru("Mass.", msh={15: "AL"}))
    assert (full.code, full.accepted, other.code) == ("AR", False, "CE")
    assert "No space left" in full.text
    assert "Phantom" not in other.text + caplog.text


def test_unreadable_message_is_kept_and_refused_with_its_cause(serve):
    server, raw = serve(), oru("左", charset="gb18030", control_id="C")
    ack = send(HOST, server.port, raw)
    assert (ack.code, ack.control_id) == ("AE", "C")
    assert "utf-8" in ack.text
    assert server.stored == [(raw, [], ack.text)]
    assert send(HOST, server.port, b"not HL7").code == "AR"


@pytest.mark.parametrize(
    ("accept", "application", "codes"),
    [
        ("", "", ["AA", "AE"]),
        ("AL", "NE", ["CA", "CE"]),
        ("AL", "AL", ["CA", "CE"]),
        ("ER", "NE", ["CE"]),
        ("SU", "NE", ["CA"]),
        ("NE", "AL", ["AA", "AE"]),
        ("NE", "NE", []),
    ],
)
def test_sender_gets_the_answers_that_it_asks_for(serve, accept, application, codes):
    server, msh = serve(), {15: accept, 16: application}
    with connect(server) as connection:
        connection.sendall(framed(oru("Mass.", msh=msh)) + framed(message("ORU^R01", msh=msh)))
        connection.shutdown(socket.SHUT_WR)
        assert [code for code, _ in answers(connection, 3)] == codes
    assert len(server.stored) == 2


def test_bad_message_in_a_batch_holds_back_no_other(serve):
    server = serve()
    batch = b"BHS|^~\\&\r" + message("ORU^R01", control_id="1") + oru("Mass.", control_id="2") + b"BTS|2\r"
    with connect(server) as connection:
        connection.sendall(framed(batch))
        assert answers(connection, 2) == [("AE", "1"), ("AA", "2")]
    assert [len(messages) for _, messages, _ in server.stored] == [0, 1]


def test_oversized_message_is_refused_before_it_ends_and_the_next_is_read(serve):
    server = serve(max_bytes=1000)
    with connect(server) as connection:
        connection.sendall(b"\x0b" + oru("x" * 2000, control_id="1"))
        assert answers(connection, 1) == [("AR", "1")]
        connection.sendall(b"y" * 5000 + b"\x1c\r" + framed(oru("Mass.", control_id="2")))
        assert answers(connection, 1) == [("AA", "2")]
    assert "1000 bytes" in server.stored[0][2]


def test_block_that_the_sender_gave_up_is_not_stored(serve):
    server, whole = serve(), oru("No mass in the left lobe.", control_id="C")
    with connect(server) as connection:
        connection.sendall(b"\x0b" + whole[:-20] + framed(whole) + b"\x0b" + whole[:-20])
        connection.shutdown(socket.SHUT_WR)
        assert answers(connection, 2) == [("AA", "C")]
    assert [raw for raw, _, _ in server.stored] == [whole]


def test_sender_without_framing_is_told_so(serve):
    with connect(serve()) as connection:
        connection.sendall(oru("Mass.", control_id="C"))
        assert answers(connection, 1) == [("AR", "C")]


@pytest.mark.parametrize("limit", [{"idle_seconds": 0.05}, {"allowed": lambda address: address != HOST}])
def test_idle_and_unlisted_peers_are_closed(serve, limit):
    with connect(serve(**limit)) as connection:
        assert connection.recv(1) == b""


def test_connection_past_the_limit_is_closed_and_the_first_goes_on(serve):
    server = serve(max_connections=1)
    with connect(server) as first, connect(server) as second:
        assert second.recv(1) == b""
        first.sendall(framed(oru("Mass.", control_id="C")))
        assert answers(first, 1) == [("AA", "C")]


def test_tls_admits_only_a_client_with_a_certificate(serve, tmp_path):
    listener, client = certificates(tmp_path, "bridge", "ris")
    server = serve(tls=listener.server_context())
    for context in (None, TlsSettings(ca=client.ca).client_context()):
        with pytest.raises(OSError):
            send(HOST, server.port, oru("Mass."), tls=context)
    assert send(HOST, server.port, oru("Mass."), tls=client.client_context()).accepted
    assert len(server.stored) == 1


def test_acceptance_of_another_message_is_not_taken_for_ours():
    with socket.create_server((HOST, 0)) as peer:

        def answer():
            with peer.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(framed(message("ACK", "MSA|AA|other")))

        thread = threading.Thread(target=answer)
        thread.start()
        with pytest.raises(ConnectionError):
            send(HOST, peer.getsockname()[1], oru("Mass."))
        thread.join()
