"""Negation, and how often the tumour tasks apply or abstain when they should not.

    PACS_BRIDGE_DATA=... python benchmarks/report_text.py [--half development] [--list]

Texts are split by hash. The rules were written on the development half; the other half is the one to report.
"""

import argparse
import csv
import hashlib
import os
import re
from collections import Counter
from pathlib import Path

from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.text.assertion import assertion_at
from pacs_models.text.population import require_population

# Model-labelled: the reports of mtsamples.csv and neuro-templates.csv that describe an intracranial tumour.
# A doubtful one counts as describing none.
TUMOUR_REPORTS = {"1567", "1592", "1606", "1608", "1625", "1744", "1753"}
TUMOUR_REPORTS |= {"ctn1", "mrblcs", "mrse", "mrse-hemorrhagic", "mritumorcp", "mritumorcpvs"}
# MedPix cases by the diagnosis that their authors gave. The first pattern to match holds.
DIAGNOSES = {
    "glioma or lymphoma": r"(?<!paragan)gliom|glioblastom|astrocytom|lymphom",
    "metastasis or extra-axial": r"metasta|meningiom|schwannom|neuroma|adenom|craniopharyng|dermoid|lipom|chordom",
    "other tumour": r"(?<!pseudo)tumou?r|neoplas|paragangliom"
    r"|(?:blast|cyt|ependym|papill|carcin|sarc|germin|terat|neuroepitheli)oma",
    "no tumour": "",
}


def read(path, delimiter=","):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def half_of(key):
    return ("development", "held-out")[hashlib.sha256(key.encode()).digest()[0] % 2]


def why_not(text):
    try:
        require_population("untreated_mass", text, None)
    except (NotApplicable, UnfitInput) as error:
        return str(error).partition(";")[0]
    return None


def negation(folder, half):
    """Counts by (predicted, labelled) negation."""
    counts = Counter()
    for row in read(folder / "negation.tsv", "\t"):
        _, condition, sentence, status = (" ".join(cell.split()) for cell in list(row.values())[:4])
        if half_of(row["sentence"].lower()) == half:
            # The condition is in capitals where it stands; a few run on past the sentence.
            starts = sentence.find(condition.upper()), sentence.lower().find(condition.lower()), 0
            counts[assertion_at(sentence, next(at for at in starts if at >= 0)).negated, status == "Negated"] += 1
    return counts


def f1(counts):
    return 2 * counts[True, True] / (2 * counts[True, True] + counts[True, False] + counts[False, True])


def wrongly_applied(folder, half):
    """The IDs of reports with no brain tumour that would get a prediction, and how many such reports there are."""
    rows = [*read(folder / "mtsamples.csv"), *read(folder / "neuro-templates.csv")]
    rows = [row for row in rows if half_of(row["text"]) == half and row["id"] not in TUMOUR_REPORTS]
    return [row["id"] for row in rows if not why_not(row["text"])], len(rows)


def wrongly_abstained(folder, half, column="text"):
    rows = [row for row in read(folder / "glioma.csv") if half_of(row["id"]) == half and row[column]]
    return [row["id"] for row in rows if why_not(row[column])], len(rows)


def medpix(folder, half):
    """For each kind of diagnosis, by ID, why the case would get no prediction; None where it would get one."""
    results = {kind: {} for kind in DIAGNOSES}
    for row in (row for row in read(folder / "medpix-head.csv") if half_of(row["id"]) == half):
        kind = next(kind for kind, pattern in DIAGNOSES.items() if re.search(pattern, row["diagnosis"], re.IGNORECASE))
        results[kind][row["id"]] = why_not(f"HISTORY: {row['history']}\nFINDINGS: {row['text']}")
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=("development", "held-out"), default="held-out")
    parser.add_argument("--list", action="store_true", help="also print the IDs counted")
    options = parser.parse_args()
    folder, half = Path(os.environ["PACS_BRIDGE_DATA"]) / "reports", options.half
    counts = negation(folder, half)
    print(
        f"Negation, {half} half: F1 {f1(counts):.3f} on {counts.total()} sentences"
        f" ({counts[True, True]} found, {counts[False, True]} missed, {counts[True, False]} false)"
    )
    results = {
        "Prediction with no brain tumour": wrongly_applied(folder, half),
        "Abstention on glioma.csv": wrongly_abstained(folder, half),
        "Abstention on glioma.csv, other style": wrongly_abstained(folder, half, "text_other_style"),
    }
    cases = medpix(folder, half)
    for kind, reasons in cases.items():
        results[f"MedPix, prediction on {kind}"] = [key for key, reason in reasons.items() if not reason], len(reasons)
    for name, (ids, total) in results.items():
        print(f"{name}: {len(ids)} of {total} ({len(ids) / total:.1%})", *(ids if options.list else ()))
    # Many of these cases are children's, treated, or in the orbit, and so rightly get none.
    for reason, count in Counter(filter(None, cases["glioma or lymphoma"].values())).most_common():
        print(f"MedPix, no prediction on {count} with a glioma or lymphoma: {reason}")


if __name__ == "__main__":
    main()
