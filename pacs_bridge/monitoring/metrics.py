"""The site's health, for Prometheus. All are gauges read from the records, so every machine gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pacs_bridge.cases.listing import count_by_state
from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_bridge.site import Site


def exposition(site: Site) -> bytes:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(site))
    return generate_latest(registry)


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[tuple[object, ...]]) -> GaugeMetricFamily:
    """Each row is the labels' values, then the number."""
    family = GaugeMetricFamily(f"pacs_bridge_{name}", meaning, labels=labels.split())
    for *values, number in rows:
        family.add_metric([str(value) for value in values], float(number))  # type: ignore[arg-type]
    return family


class _SiteCollector(Collector):
    def __init__(self, site: Site) -> None:
        self.site = site

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, settings = health(self.site), self.site.settings
        with self.site.records.read() as session:
            yield _gauge("cases", "Cases on record.", "state", count_by_state(session).items())
        queues, routes = now.queues.items(), now.routes.items()
        yield _gauge("queue_depth", "Jobs that wait or run.", "queue", ((name, each.depth) for name, each in queues))
        ages = ((name, each.oldest_seconds) for name, each in queues)
        yield _gauge("queue_oldest_seconds", "Age of the oldest job.", "queue", ages)
        yield _gauge("failures", "What is failing or needs a person now.", "kind", now.failures.items())
        yield _gauge("workers", "Workers with a recent heartbeat.", "lane", now.workers.items())
        paused = ((route, route in now.paused) for route in settings.route)
        yield _gauge("route_paused", "1 while a route is paused.", "route", paused)
        times = (
            (route, stage, statistic, seconds)
            for route, recent in routes
            for stage, statistics in recent.stages.items()
            for statistic, seconds in statistics.items()
        )
        yield _gauge("stage_seconds", "Stage times of a route's latest analyses.", "route stage statistic", times)
        answers = (
            (route, *question, answer, count)
            for route, recent in routes
            for question, given in recent.answers.items()
            for answer, count in Counter(given).items()
        )
        yield _gauge("recent_findings", "A route's latest findings.", "route model version task answer", answers)
        yield _gauge("last_arrival_timestamp_seconds", "When a feed last sent.", "feed", now.last_arrival.items())
        yield _gauge("disk_free_bytes", "Free where the data is.", "", [(now.disk_free,)])
        yield _gauge("disk_size_bytes", "Size of the disk where the data is.", "", [(now.disk_total,)])
        firing = ((alert.kind, alert.subject, 1) for alert in alerts(self.site, now))
        yield _gauge("alert", "1 for each alert that is firing.", "kind subject", firing)
