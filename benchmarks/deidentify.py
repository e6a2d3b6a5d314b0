"""How much the scrubber removes of what it should, and of what it should not, with no header to help.

    PACS_BRIDGE_DATA=... python benchmarks/deidentify.py [--half development] [--list]

Texts are split by hash. The rules were written on the development half; the other half is the one to report.
"""

import argparse
import csv
import hashlib
import json
import os
import re
from collections import Counter
from pathlib import Path

from pacs_bridge.deidentify import Scrubber

HALVES = ("development", "held-out")


def in_half(text, half):
    return HALVES[hashlib.sha256(text.encode()).digest()[0] % 2] == half


def removed_places(scrubber, texts):
    found = scrubber.find(texts, [()] * len(texts))
    return [{at for span in spans for at in range(span.start, span.end)} for spans in found]


def identifiers(scrubber, folder, half):
    """How many spans there are, those with any letter or digit left, and those left whole."""
    rows = map(json.loads, (folder / "identifiers.jsonl").read_text().splitlines())
    rows = [row for row in rows if in_half(row["text"], half)]
    total, partly_left, left = 0, [], []
    for row, removed in zip(rows, removed_places(scrubber, [row["text"] for row in rows]), strict=True):
        for span in row["spans"]:
            total += 1
            places = {at for at in range(span["start"], span["end"]) if row["text"][at].isalnum()}
            if rest := places - removed:
                shown = "".join("_" if at in removed else row["text"][at] for at in range(span["start"], span["end"]))
                partly_left.append(f"{span['value']} -> {shown}")
                left += [span["value"]] * (rest == places)
    return total, partly_left, left


def changed_words(scrubber, folder, half):
    """How many words there are, and those that change."""
    with (folder / "glioma.csv").open(newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file) if in_half(row["text"], half)]
    total, changed = 0, Counter()
    for text, removed in zip(texts, removed_places(scrubber, texts), strict=True):
        for word in re.finditer(r"\S+", text):
            total += 1
            if not removed.isdisjoint(range(*word.span())):
                changed[word[0]] += 1
    return total, changed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--list", action="store_true", help="print each miss and each changed word")
    options = parser.parse_args()
    folder, scrubber = Path(os.environ["PACS_BRIDGE_DATA"]) / "reports", Scrubber()
    spans, partly_left, left = identifiers(scrubber, folder, options.half)
    words, changed = changed_words(scrubber, folder, options.half)
    print(f"The {options.half} half (both sets were written by language models)")
    print(
        f"identifiers.jsonl: {1 - len(partly_left) / spans:.1%} of {spans} spans removed to the last letter and digit"
    )
    print(f"                   {1 - len(left) / spans:.1%} removed at least in part (target: 98% removed)")
    print(f"glioma.csv:        {changed.total() / words:.3%} of {words} words changed (target: at most 1%)")
    if options.list:
        print(*partly_left, changed.most_common(), sep="\n")


if __name__ == "__main__":
    main()
