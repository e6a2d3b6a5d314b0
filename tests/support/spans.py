"""Generated sentences with span labels, for the question-answering extractor."""

import random

from pacs_models.tables import write_table

VESSELS = ("M1", "M2", "ICA", "A1", "vertebral artery")
LOBES = ("frontal lobe", "temporal lobe", "thalamus", "insula")
FINDINGS = dict.fromkeys(("occlusion", "stenosis", "aneurysm", "stent"), VESSELS)
FINDINGS |= dict.fromkeys(("mass", "infarct", "haematoma"), LOBES)


def labelled_sentence(rng):
    """Its rows of labels: one or two findings, on different sides and in different places."""
    clauses, rows, places = [], [], set()
    count = rng.choice((1, 2))
    for finding, side in zip(rng.sample(sorted(FINDINGS), count), rng.sample(("left", "right"), 2), strict=False):
        place = rng.choice([place for place in FINDINGS[finding] if place not in places])
        places.add(place)
        row = {"device" if finding == "stent" else "finding": finding, "location": place, "side": side}
        extras = [("", ""), ("negation", "no"), ("uncertainty", "possible")]
        extras += [("size", f"{rng.randint(2, 30)} mm")] * (finding in ("mass", "aneurysm", "haematoma"))
        column, words = rng.choice([extra for extra in extras if not any(extra[0] in other for other in rows)])
        if column:
            row[column] = words
        if rng.random() < 0.5:
            row["trigger"] = ("in", "within")[len(rows)]
            clauses.append(f"{words} {finding} {row['trigger']} the {side} {place}".strip())
        else:
            clauses.append(f"{words} {side} {place} {finding}".strip())
        rows.append(row)
    text = rng.choice((", but ", "; ", " and there is ")).join(clauses)
    return [row | {"text": f"{text[0].upper()}{text[1:]}."} for row in rows]


def sentences(count, seed):
    rng = random.Random(seed)
    return [labelled_sentence(rng) for _ in range(count)]


def write_labels(path, labelled):
    columns = ["text", "finding", "device", "location", "trigger", "side", "negation", "uncertainty", "size"]
    write_table(path, [row for rows in labelled for row in rows], columns)
    return path


def concept_f1(extract, labelled):
    """A concept is right only if its finding, place, side, negation, uncertainty and size all are."""
    right = total = 0
    for rows in labelled:
        expected = {
            (
                row.get("finding") or row["device"],
                row["location"],
                row["side"],
                "negation" in row,
                "uncertainty" in row,
                float(row["size"].split()[0]) if "size" in row else None,
            )
            for row in rows
        }
        found = {tuple(concept.row().values()) for concept in extract(rows[0]["text"])}
        right, total = right + len(found & expected), total + len(found) + len(expected)
    return 2 * right / total
