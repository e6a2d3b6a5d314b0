"""A table of span labels, as questions with their answers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pacs_models.concept_qa.network import Answered
from pacs_models.concept_qa.questions import (
    ENTITIES,
    LINKS,
    Question,
    Span,
    entity_question,
    link_question,
    occurrences,
)
from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError
from pacs_models.tables import read_table
from pacs_models.text.prose import clean

COLUMNS = ("finding", "device", "trigger", *LINKS)


def _locate(path: Path, row: Row, column: str) -> Iterator[Span]:
    """A cell holds words of the sentence, several parted by ";". "left#2" is the second "left"."""
    for part in filter(None, map(clean, re.split("[;；]", row.cells.get(column, "")))):
        numbered = re.fullmatch(r"(.+?) ?# ?(\d+)", part)
        found = occurrences(row.text or "", numbered[1] if numbered else part)
        where = f"{path}, row {row.number}: the words in '{column}'"
        if not found or (numbered and not 1 <= int(numbered[2]) <= len(found)):
            raise InputError(f"{where} are not in that row's text.")
        if len(found) > 1 and not numbered:
            raise InputError(f"{where} come {len(found)} times in that row's text. Say which, by adding #1 or #2.")
        yield found[int(numbered[2]) - 1 if numbered else 0]


def read_span_labels(path: Path) -> list[Answered]:
    """Each row is one finding or device of the sentence in `text`. A row with neither says that it has none."""
    table = read_table(path, required=("text", "finding"))
    dataset = Dataset(path, table.columns, (), path.parent)
    answers: dict[Question, set[Span]] = defaultdict(set)
    rows: dict[str, Row] = {}
    for number, cells in zip(table.numbers, table.rows, strict=True):
        if not (sentence := clean(cells["text"])):
            raise InputError(f"{path}, row {number} has no text.")
        row = Row(number, str(number), cells.get("patient") or sentence, sentence, cells=cells)
        rows.setdefault(sentence, row)
        spans = {column: list(_locate(path, row, column)) for column in COLUMNS}
        subjects = spans["finding"] + spans["device"]
        if not subjects and any(spans.values()):
            raise InputError(f"{path}, row {number} describes a finding but leaves 'finding' and 'device' blank.")
        for entity in ENTITIES:
            answers[entity_question(entity, sentence)].update(spans["location" if entity == "anatomy" else entity])
        for subject in subjects:
            for link in LINKS:
                answers[link_question(link, sentence, subject)].update(spans[link])
    if not any(answers.values()):
        raise InputError(f"{path} labels no finding.")
    return [
        Answered(dataset, rows[question.sentence], (), question=question, answers=tuple(sorted(spans)))
        for question, spans in answers.items()
    ]
