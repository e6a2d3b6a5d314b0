"""With the real named-entity model."""

import subprocess
import sys

import pytest

from benchmarks.deidentify import changed_words, identifiers
from pacs_bridge.deidentify import Scrubber
from pacs_hl7.identifiers import other_words
from tests.support.outside import data

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def scrubber():
    return Scrubber()


def test_model_that_was_downloaded_once_asks_nothing_of_the_network(scrubber):
    script = """
import socket, sys
socket.getaddrinfo = lambda *_: sys.exit("It looked up a host.")
from pacs_bridge.deidentify import Scrubber
print(Scrubber().scrub("It is stable, says Chidi Nwosu."))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "It is stable, says [NAME].\n"


def test_names_with_no_cue_go_even_in_capitals_or_far_into_a_long_sentence(scrubber):
    long = "there is edema, " * 200
    for text in ("Per Chidi Nwosu, stable.", "JOHN KOWALSKI WAS INFORMED.", f"{long}as John Kowalski said in Denver"):
        scrubbed = scrubber.scrub(text).lower()
        assert not any(word in scrubbed for word in ("chidi", "nwosu", "john", "kowalski", "denver"))
    assert scrubbed.startswith(long)


def test_of_a_headers_other_words_names_go_and_common_words_stay(scrubber):
    known = [other_words(["Blood pressure rising; call Baker or Wanjiru"])]
    assert (
        scrubber.scrub("rising blood pressure, says baker to wanjiru", known)
        == "rising blood pressure, says [NAME] to [NAME]"
    )


def test_eponyms_stay(scrubber):
    text = "Circle of Willis, Sylvian fissure, foramen of Monro, Meckel's cave and Virchow-Robin spaces. Fazekas 2."
    assert scrubber.scrub(text) == text


def test_identifiers_go_and_findings_stay_on_the_held_out_half(scrubber):
    spans, partly_left, _ = identifiers(scrubber, data("reports"), "held-out")
    words, changed = changed_words(scrubber, data("reports"), "held-out")
    assert len(partly_left) / spans <= 0.02
    assert changed.total() / words <= 0.01
