"""The figures of benchmarks/report_text.py, on the half of the public data that the rules were not written on."""

import sys

import pytest

from benchmarks import report_text
from pacs_models.text.concepts import extract
from pacs_models.text.population import require_population
from tests.support.outside import data


def test_negation_f1_is_at_least_95_percent():
    assert report_text.f1(report_text.negation(data("reports"), "held-out")) >= 0.95


def test_at_most_2_percent_of_reports_with_no_brain_tumour_get_a_prediction():
    wrong, total = report_text.wrongly_applied(data("reports"), "held-out")
    assert len(wrong) <= 0.02 * total


@pytest.mark.parametrize("column", ["text", pytest.param("text_other_style", marks=pytest.mark.acceptance)])
def test_at_most_2_percent_of_gliomas_are_abstained_on(column):
    wrong, total = report_text.wrongly_abstained(data("reports"), "held-out", column)
    assert len(wrong) <= 0.02 * total


def calls_to_read(text):
    """Work counted in calls, which unlike time is the same on every machine."""
    count = 0

    def counter(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(counter)
    try:
        require_population("untreated_mass", text, 50)
        extract(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.acceptance
@pytest.mark.parametrize(
    "unit", ["left frontal mass with ", "ADDENDUM: Left frontal mass.\n", "左侧额叶肿块", "Findings: a\n"]
)
def test_work_grows_in_step_with_the_reports_length(unit):
    start = "FINDINGS: There is a mass in the left frontal lobe. "
    calls_to_read(start)  # Loads the lexicons.
    short, long = (calls_to_read(start + unit * (length // len(unit))) for length in (3600, 14400))
    assert long < 5 * short
