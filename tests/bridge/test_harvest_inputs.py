"""What people write for the harvest: its settings, the opt-out list, and tables with dates."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from pydantic import ValidationError

from pacs_bridge.harvest.exclusions import Exclusions, read_opt_out
from pacs_bridge.harvest.labels import read_labels
from pacs_bridge.harvest.ledger import Why
from pacs_bridge.harvest.pace import Pace, Stopped
from pacs_bridge.jobs.supervisor import lanes_for
from pacs_bridge.settings import Settings
from pacs_bridge.settings.harvest import HarvestSettings, LabelTable
from pacs_bridge.site import Site
from pacs_bridge.site_tables import Line
from pacs_models.errors import InputError

LEAST = {"source": "pacs", "dataset": "dataset", "modality": "ct", "since": "2020-01-01"}
PEERS = {"pacs": {"host": "127.0.0.1", "port": 104, "ae_title": "PACS"}}


def settings(**more):
    return HarvestSettings(**LEAST | more)


@pytest.mark.parametrize(
    ("schedule", "firing"),
    [
        ("0 20 * * *", "2024-07-03 19:00"),
        ("0 2 * * 0", "2024-07-07 01:00"),
        ("0 2 * * 7", "2024-07-07 01:00"),
        ("0 2 * * SAT-SUN", "2024-07-06 01:00"),
        ("30 2 * * 1-2", "2024-07-08 01:30"),
        ("0 2 15 * 5", "2024-07-05 01:00"),
    ],
)
def test_a_schedule_means_what_it_means_to_cron_in_the_sites_time_zone(schedule, firing):
    wednesday = datetime(2024, 7, 3, 12, tzinfo=UTC)
    fires = settings(schedule=schedule, timezone="Europe/London").trigger().get_next_fire_time(None, wednesday)
    assert f"{fires.astimezone(UTC):%Y-%m-%d %H:%M}" == firing


def test_hours_may_run_past_midnight():
    night = settings(hours="20:00-06:00", timezone="Asia/Shanghai")
    open_at = [night.within_hours(datetime(2024, 1, 1, hour, tzinfo=UTC).timestamp()) for hour in (11, 12, 21, 22)]
    assert open_at == [False, True, True, False]


@pytest.mark.parametrize(
    "wrong",
    [{"schedule": "nightly"}, {"schedule": "0 2 * * 9"}, {"hours": "8-5"}, {"timezone": "Mars"}, {"settle_days": 0}],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        settings(**wrong)


def test_the_harvest_has_a_lane_only_once_it_is_scheduled():
    assert "harvest" not in lanes_for(Settings()) + lanes_for(Settings(peers=PEERS, harvest=LEAST))
    assert "harvest" in lanes_for(Settings(peers=PEERS, harvest=LEAST | {"schedule": "0 20 * * *"}))
    with pytest.raises(ValidationError, match="not a PACS"):
        Settings(harvest=LEAST)


def test_fetches_keep_to_the_rate_until_the_hours_end(tmp_path, monkeypatch):
    clock, fetches = [datetime(2024, 1, 1, 5, 59, tzinfo=UTC).timestamp()], []
    site = Site(Settings(data_dir=tmp_path, retention={"min_free_gb": 0}))
    chosen = settings(dataset=tmp_path, hours="20:00-06:00", timezone="UTC", studies_per_hour=180)
    monkeypatch.setattr("pacs_bridge.harvest.pace.time", type("Clock", (), {"time": lambda: clock[0]}))
    pace = Pace(site, chosen, lambda _: None, scheduled=True)
    monkeypatch.setattr(pace.ended, "wait", lambda seconds: clock.append(clock.pop() + seconds))
    with pytest.raises(Stopped, match="hours ended"):
        while True:
            pace.wait_to_fetch()
            fetches.append(clock[0] - pace.started)
    assert fetches == [0, 20, 40]


@pytest.mark.parametrize(
    "written",
    [
        "00123\nab-7\n",
        "\ufeff# asked in May\r\n123\r\n\r\nAB7 # by letter\r\n",
        "Opt-outs\nName;MRN\nA;123.0\nB;AB-7\n",
    ],
)
def test_an_opt_out_list_is_read_as_people_keep_it(tmp_path, written):
    (path := tmp_path / "list.csv").write_text(written)
    exclusions = Exclusions(read_opt_out(path))
    assert [exclusions.of([each]) for each in ("0000123", "AB-7", "1234")] == [Why.OPTED_OUT, Why.OPTED_OUT, None]


@pytest.mark.parametrize(
    "written",
    [
        b"",
        b"123 Smith\n",
        b"123,456\n",
        b"Number\n123\n",
        b"mrn\n1.23E+11\n",
        b"mrn,name\n,Smith\n",
        "1".encode("utf-16"),
    ],
)
def test_an_opt_out_list_that_might_be_misread_is_refused(tmp_path, written):
    (path := tmp_path / "list.csv").write_bytes(written)
    with pytest.raises(InputError, match=r"list\.csv") as refusal:
        read_opt_out(path)
    assert "Smith" not in str(refusal.value)


@pytest.mark.parametrize("written", ["2024-02-01", "20240201", "202402010930", "2024/2/1", "1.2.2024", "1-Feb-2024"])
def test_dates_that_can_mean_one_day_are_read(written):
    assert Line(Path("t.csv"), 2, {"date": written}).day("date") == date(2024, 2, 1)


def test_a_date_that_can_mean_two_days_needs_a_format(tmp_path):
    (path := tmp_path / "labels.csv").write_text("mrn,date,idh\n1,01/02/2024,1\n")
    with pytest.raises(InputError, match=r"row 2.*date_format"):
        read_labels([LabelTable(table=path, columns="idh")])
    assert read_labels([LabelTable(table=path, columns="idh", date_format="%d/%m/%Y")])[0].day == date(2024, 2, 1)
