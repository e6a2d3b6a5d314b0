"""What in the site's health needs a person. The words are fixed, with counts and names from the settings."""

from collections.abc import Iterator
from dataclasses import dataclass

from pacs_bridge.monitoring.health import Health
from pacs_bridge.monitoring.recent import Answer, share
from pacs_bridge.settings.alerts import AlertSettings
from pacs_bridge.site import Site

HOUR = 3600


@dataclass(frozen=True)
class Alert:
    kind: str
    subject: str
    text: str

    @property
    def key(self) -> str:
        return f"{self.kind} {self.subject}"


def alerts(site: Site, now: Health) -> Iterator[Alert]:
    limits = site.settings.alerts
    for feed, hours in (("dicom", limits.dicom_silent_hours), ("hl7", limits.hl7_silent_hours)):
        if hours and now.at - now.last_arrival.get(feed, now.at) > hours * HOUR:
            yield Alert("silent_feed", feed, f"Nothing has come over {feed.upper()} for more than {hours:g} h.")
    if limits.hold_hours and now.held_since and now.at - now.held_since > limits.hold_hours * HOUR:
        yield Alert("ageing_hold", "cases", f"A case has been held for a person for more than {limits.hold_hours:g} h.")
    if failed := now.failures["failed_cases"]:
        yield Alert("failed_case", "cases", f"Cases have failed, and need a person: {failed}.")
    for peer, failing in now.undelivered.items():
        if limits.delivery_minutes and now.at - min(failing) > limits.delivery_minutes * 60:
            yield Alert("failed_delivery", peer, f"Results are not reaching {peer}: {len(failing)} undelivered.")
    for route, recent in now.routes.items():
        # A model that was replaced is no longer asked, and would stay in alarm.
        current = {card.version for card in site.cards[route]}
        for question, answers in recent.answers.items():
            if question.version in current and (text := _abstentions(answers, limits)):
                subject = f"{route}/{question.model}/{question.task}"
                yield Alert("rising_abstentions", subject, f"{question.model} on {route}, for {question.task}: {text}")
    if now.disk_free < site.settings.retention.min_free_gb * 1e9:
        yield Alert("low_disk", "data_dir", f"Only {now.disk_free / 1e9:.1f} GB of disk is free.")


def _abstentions(answers: list[Answer], limits: AlertSettings) -> str:
    """Many cases are outside a task's population every day, so only a rise in those is news."""
    count, limit = limits.abstention_cases, limits.abstention_share
    applicable = [answer for answer in answers if answer != "not_applicable"][:count]
    if limit and len(applicable) == count and (unfit := share(applicable, "not_analysed")) >= limit:
        return f"{unfit:.0%} of the last {count} cases that it applies to were not analysed."
    lately, before = (share(part, "not_analysed", "not_applicable") for part in (answers[:count], answers[count:]))
    if limit and len(answers) >= 2 * count and lately - before >= limit:
        return f"it abstained on {lately:.0%} of the last {count} cases, against {before:.0%} before."
    return ""
