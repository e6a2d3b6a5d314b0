"""Templates, and how they write times, names and numbers. Whatever they are given is escaped."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from pacs_apps.results.wording import percent, sentence_case


def clock(seconds: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(seconds).strftime(pattern)


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.{0 if seconds >= 10 else 1 if seconds >= 1 else 2}f} s"


def person(name: str) -> str:
    """`Family^Given^Middle`, in each of its scripts."""
    scripts = (script.partition("^") for script in name.split("="))
    names = (", ".join(filter(None, (family, " ".join(rest.replace("^", " ").split())))) for family, _, rest in scripts)
    return " / ".join(filter(None, names)) or "No name"


TEMPLATES = Environment(
    loader=PackageLoader("pacs_bridge.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "clock": clock,
    "duration": duration,
    "person": person,
    "probability": percent,
    "sentence_case": sentence_case,
    "share": "{:.0%}".format,
    "number": "{:,}".format,
    "words": lambda name: name.replace("_", " "),
}
