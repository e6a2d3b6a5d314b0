"""One harvest, from top to bottom."""

import time
from collections.abc import Callable
from contextlib import closing
from threading import RLock

from sqlalchemy import func, select, update

from pacs_bridge.harvest import dataset
from pacs_bridge.harvest.exclusions import Exclusions
from pacs_bridge.harvest.judging import Judge
from pacs_bridge.harvest.labels import Label, join_labels, read_labels
from pacs_bridge.harvest.ledger import COVERED, Fate, Why, set_time
from pacs_bridge.harvest.old_reports import index_old_reports, unreadable_messages
from pacs_bridge.harvest.overlap import overlapped
from pacs_bridge.harvest.pace import Pace, Stopped, turn
from pacs_bridge.harvest.pairs import Pairs, judged_pairs
from pacs_bridge.harvest.staging import tidy
from pacs_bridge.harvest.tally import Tally
from pacs_bridge.harvest.walk import MOST_FAILURES_IN_A_ROW, Seen, Walk
from pacs_bridge.records.tables import Harvested
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.site import Site
from pacs_models.errors import InputError

GROWTH = 0.1  # The table is written again once it has grown by this much, so writing stays linear in all.
SAVE_SECONDS = 5
PATIENCE_SECONDS = 2  # Housekeeping takes the turn for a moment now and then.

Listener = Callable[[Seen], None]


def settings_of(site: Site) -> HarvestSettings:
    if site.settings.harvest is None:
        raise InputError("The harvest is off. Give the settings a `harvest` section: see docs/harvest.md.")
    return site.settings.harvest


def harvest(site: Site, listener: Listener | None = None, *, again: bool = False, start_over: bool = False) -> Tally:
    """Now, whatever the hour. With `again`, studies that were refused for their images get another try."""
    settings = settings_of(site)
    with turn(site, PATIENCE_SECONDS):
        if start_over:
            dataset.start_over(site, settings)
        if again:
            refused = update(Harvested).where(Harvested.fate == Fate.REFUSED, Harvested.reason != Why.DELETED)
            with site.records.write() as session:
                session.execute(refused.values(fate=Fate.LEFT_OUT))
        return Harvest(site, listener).run()


def dry_run(site: Site, listener: Listener | None = None) -> Tally:
    """Counts what a harvest would do. It indexes the old reports, fetches nothing and leaves the dataset alone."""
    settings, run = settings_of(site), Harvest(site, listener, dry=True)
    with turn(site, PATIENCE_SECONDS):
        tally, exclusions = run.tally, Exclusions.read(site, settings.opt_out)
        read_labels(settings.labels)
        index_old_reports(site, settings.reports, exclusions, lambda: None)
        tally.unreadable_messages = unreadable_messages(site)
        judge = Judge(site, exclusions, settings.minimum_age)
        for entry, _, judgement in judged_pairs(site, judge):
            tally.removed += judgement.why_not is not None
            tally.corrected += not judgement.why_not and judgement.report_digest != entry.report_digest
        walk = Walk(site, settings, judge, None)
        for seen in walk.studies(run.count):
            run.count(seen)
        with site.records.read() as session:
            pairs = session.scalar(select(func.count()).where(Harvested.fate == Fate.PAIR)) or 0
    tally.removed += walk.removed
    tally.state, tally.pairs = "finished", pairs + tally.added - tally.removed
    return tally


class Harvest:
    """Its caller holds the turn."""

    def __init__(self, site: Site, listener: Listener | None = None, *, scheduled: bool = False, dry: bool = False):
        self.site, self.settings, self.listener, self.dry = site, settings_of(site), listener, dry
        self.tally, self.counting = Tally(), RLock()
        self.pace = Pace(site, self.settings, self._tell, scheduled=scheduled)
        self.labels: list[Label] | None = None

    def run(self) -> Tally:
        tally, opened = self.tally, False
        try:
            tidy(self.site)
            key, opened = dataset.open_dataset(self.site, self.settings), True
            self._save()
            exclusions = Exclusions.read(self.site, self.settings.opt_out)
            pairs = Pairs(self.site, self.settings, Judge(self.site, exclusions, self.settings.minimum_age), key)
            self._review(pairs)  # First, so that no broken table, outage or full disk holds up a withdrawal.
            if index_old_reports(self.site, self.settings.reports, exclusions, self.pace.wait):
                self._review(pairs)
            tally.unreadable_messages = unreadable_messages(self.site)
            self._correct(pairs)
            self.labels = read_labels(self.settings.labels)
            self._take_new_pairs(pairs)
            set_time(self.site, COVERED, tally.started_at - (self.settings.settle_days + 1) * 86400)
            tally.state, tally.reason = "finished", ""
        except Stopped as stopped:
            tally.state, tally.reason = "stopped", str(stopped)
        except KeyboardInterrupt:
            tally.state, tally.reason = "stopped", "It was interrupted."
            raise
        except Exception as error:
            tally.state, tally.reason = "failed", safe_words(error)
            raise
        finally:
            if opened:
                self._publish()
                dataset.write_summary(self.settings.dataset, tally)
            self._save()
        return tally

    def _review(self, pairs: Pairs) -> None:
        self.tally.removed += pairs.review()
        self._publish()

    def _correct(self, pairs: Pairs) -> None:
        if corrected := pairs.scrub_corrections():
            self.tally.corrected += corrected
            self._publish()

    def _take_new_pairs(self, pairs: Pairs) -> None:
        walk, unpublished = Walk(self.site, self.settings, pairs.judge, self.pace), 0
        faults = 0

        def take(seen: Seen) -> Why | None:
            why_not = pairs.take(seen.study, seen.fetched)
            self.count(Seen(seen.study, why_not) if why_not else seen)
            return why_not

        try:
            with closing(overlapped(walk.studies(self.count), take, self.pace)) as outcomes:
                for why_not in outcomes:
                    faults = faults + 1 if why_not is Why.FAULT else 0
                    if faults == MOST_FAILURES_IN_A_ROW:  # Then the fault is likelier the installation's.
                        raise InputError(f"{faults} studies in a row could not be processed: see `harvest --list`.")
                    unpublished += not why_not
                    if unpublished > GROWTH * self.tally.pairs:
                        with pairs.adding:
                            self._publish()
                        unpublished = 0
        finally:
            self.tally.removed += walk.removed
            if self.settings.reports.pacs_sr:  # The walk may have read corrections.
                self._review(pairs)
                self._correct(pairs)

    def count(self, seen: Seen) -> None:
        with self.counting:
            tally = self.tally
            tally.studies, tally.added = tally.studies + 1, tally.added + bool(seen.fetched)
            tally.reached = min(filter(None, (tally.reached, seen.study.study_date)), default=None)
            if seen.why_not:
                tally.left_out[seen.why_not.value] = tally.left_out.get(seen.why_not, 0) + 1
            if self.listener:
                self.listener(seen)
            self._save(SAVE_SECONDS)

    def _tell(self, pause: str) -> None:
        self.tally.state, self.tally.reason = "paused" if pause else "running", pause
        self._save(SAVE_SECONDS)

    def _save(self, at_most_every: float = 0) -> None:
        with self.counting:
            if not self.dry and time.time() - self.tally.updated_at >= at_most_every:
                self.tally.save(self.site)

    def _publish(self) -> None:
        if self.labels is not None:
            join_labels(self.site, self.labels)
        self.tally.pairs, self.tally.labelled = dataset.publish(self.site, self.settings.dataset)


def safe_words(error: Exception) -> str:
    """For the console and the log. A library's message may quote a header, and a file's name may be a patient's."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    return str(error) if type(error).__module__.startswith("pacs_") else type(error).__name__
