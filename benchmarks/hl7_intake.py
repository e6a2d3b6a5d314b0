"""HL7 reports stored and acknowledged over MLLP, one at a time: `pacs-bridge serve` beside hl7apy's server.

    PACS_BRIDGE_DATA=... python -m benchmarks.hl7_intake

The messages are synthetic Epic-style ORUs from scout-bulk.jsonl. The peer parses each, commits it to SQLite with the
same durability, and answers. Its server closes after each message, so its client reconnects.
"""

import json
import multiprocessing
import socket
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

from hl7apy.mllp import AbstractHandler, MLLPServer
from hl7apy.parser import parse_message

from tests.support.bridge import Bridge
from tests.support.network import is_listening
from tests.support.outside import data, free_port, wait_for

REPEATS, MESSAGES = 3, 100


def serve_with_hl7apy(port, database):
    connection = sqlite3.connect(database, check_same_thread=False)
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE reports (raw, patient, text)"
    )

    class Report(AbstractHandler):
        def reply(self):
            message = parse_message(self.incoming_message, find_groups=False)
            text = "\n".join(segment.obx_5.to_er7() for segment in message.obx)
            with connection:
                connection.execute(
                    "INSERT INTO reports VALUES (?, ?, ?)", (self.incoming_message, message.pid.pid_3.to_er7(), text)
                )
            return f"\x0bMSH|^~\\&|||||||ACK|1|P|2.5\rMSA|AA|{message.msh.msh_10.to_er7()}\r\x1c\r"

    MLLPServer("127.0.0.1", port, {"ORU^R01": (Report,)}).serve_forever()


def exchange(connection, raw):
    connection.sendall(b"\x0b" + raw + b"\x1c\r")
    answer = b""
    while not answer.endswith(b"\x1c\r") and (part := connection.recv(65536)):
        answer += part
    assert b"MSA|AA" in answer or b"MSA|CA" in answer, answer


def a_second(port, messages, *, reconnect):
    start = time.perf_counter()
    for batch in [[raw] for raw in messages] if reconnect else [messages]:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            for raw in batch:
                exchange(connection, raw)
    return len(messages) / (time.perf_counter() - start)


def main():
    lines = data("hl7/scout-bulk.jsonl").read_text().splitlines()
    texts = ("\r".join(json.loads(line)["latin1"].splitlines()) + "\r" for line in lines)
    # hl7apy's server drops a message that is not UTF-8, so only ASCII ones are sent.
    messages = [text.encode() for text in texts if text.isascii()]
    with tempfile.TemporaryDirectory() as scratch, Bridge(Path(scratch, "site"), {}) as bridge:
        port = free_port()
        peer = multiprocessing.get_context("spawn").Process(
            target=serve_with_hl7apy, args=(port, f"{scratch}/peer"), daemon=True
        )
        peer.start()
        wait_for(lambda: is_listening(port) and "is ready" in bridge.log)
        runs = [
            (a_second(bridge.settings["hl7"]["port"], part, reconnect=False), a_second(port, part, reconnect=True))
            for part in (messages[n::REPEATS][:MESSAGES] for n in range(REPEATS))
        ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    print(f"pacs-bridge {ours:.0f} /s, hl7apy {theirs:.0f} /s: ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
