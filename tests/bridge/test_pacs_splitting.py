from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacs_bridge.pacs.answers import Answer
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.splitting import Window, every_match

EVER = Window.between(None, None)


class CappedArchive:
    """Matches ranges by comparing text, as SQL does."""

    def __init__(self, moments, cap, says_so=False, ignores=""):
        self.rows = [
            {"StudyInstanceUID": f"1.{n}", "StudyDate": day, "StudyTime": time} for n, (day, time) in enumerate(moments)
        ]
        self.cap, self.says_so, self.ignores, self.queries = cap, says_so, ignores, 0

    def __call__(self, keys):
        self.queries += 1
        rows = self.rows
        for keyword in keys.keys() - {self.ignores}:
            low, dash, high = keys[keyword].partition("-")
            rows = [row for row in rows if row[keyword] and low <= row[keyword] <= ((high or "a") if dash else low)]
        return Answer(rows[: self.cap], self.says_so and len(rows) > self.cap)

    def gives_every_row_once(self, window=EVER):
        return sorted(map(str, every_match(self, window))) == sorted(map(str, self.rows))


days = st.sampled_from(["19991231", "20000101", "20240228", "20240229", "20240301"])
times = st.times().flatmap(lambda at: st.sampled_from([f"{at:%H%M}", f"{at:%H%M%S}", f"{at:%H%M%S.%f}"]))


@given(
    st.lists(st.tuples(days, times), max_size=60, unique_by=lambda moment: (moment[0], moment[1][:4])),
    st.integers(3, 12),
    st.booleans(),
)
def test_every_study_is_found_whether_or_not_the_cap_is_declared(moments, cap, says_so):
    assert CappedArchive(moments, cap, says_so).gives_every_row_once()


def test_answer_below_the_cap_costs_three_more_queries():
    archive = CappedArchive([(f"202401{day:02}", "1200") for day in range(1, 30)], cap=100)
    assert archive.gives_every_row_once()
    assert archive.queries == 4


def test_years_of_archive_take_a_few_queries_for_each_cap_of_studies():
    days = [f"{date.fromordinal(738000 + n // 3):%Y%m%d}" for n in range(3000)]
    archive = CappedArchive([(day, "1200") for day in days], cap=100)
    assert archive.gives_every_row_once(Window.between(date(2020, 1, 1), date(2025, 1, 1)))
    assert archive.queries < 7 * 3000 / 100


@pytest.mark.parametrize("says_so", [True, False])
@pytest.mark.parametrize(
    ("crowd", "ignores"),
    [(["120000"] * 6, ""), ([""] * 6, ""), ([f"1{hour}0000" for hour in range(6)], "StudyTime")],
    ids=["same second", "no time", "time ignored"],
)
def test_crowd_that_cannot_be_split_raises_after_all_else_was_given(crowd, ignores, says_so):
    archive = CappedArchive([*(("20240102", time) for time in crowd), ("20240103", "0900")], 4, says_so, ignores)
    given = []
    with pytest.raises(PeerUnavailable, match=r"20240102.*raise its limit"):
        given.extend(every_match(archive, EVER))
    assert archive.rows[-1] in given


def test_studies_of_one_second_are_no_fault_where_there_is_no_cap():
    assert CappedArchive([("20240102", "120000")] * 6 + [("", "")], cap=100).gives_every_row_once()
