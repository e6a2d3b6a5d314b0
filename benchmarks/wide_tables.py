"""The commands that read reports, on small and large tables, very long reports and HL7 batches.

    PACS_BRIDGE_DATA=... python -m benchmarks.wide_tables [--only REGEX] [--keep DIR]

The reports are glioma.csv's model-written ones with every digit drawn anew, so that few rows are alike. Whole reports
stop at 10,000 rows, for time; the tables of 100,000 have a sentence in each row.
"""

import argparse
import json
import random
import re
import tempfile
from itertools import cycle, islice
from pathlib import Path

import openpyxl

from benchmarks.report_text import read
from benchmarks.timing import report_command
from pacs_models.tables import write_table
from pacs_models.text.sections import classifier_passages
from tests.support.outside import data

COMMANDS = {
    "train report-tfidf, 200 reports": "train report-tfidf --data @200.csv --task idh --out @model --overwrite",
    "train report-tfidf, 10,000 reports": "train report-tfidf --data @10000.csv --task idh --out @large --overwrite",
    "predict, 200 reports": "predict @model --data @200.csv --out @out.csv",
    "predict, 10,000 reports": "predict @model --data @10000.csv --out @out.csv",
    "predict, 100,000 sentences": "predict @model --data @sentences.csv --out @out.csv",
    "predict --evidence, 1 report of 100,000 characters": "predict @model --data @long-1.csv --evidence --out @out.csv",
    "evaluate, 10,000 reports": "evaluate @model --data @10000.csv --by cohort --out @results",
    "compare, 200 reports, 2 recipes, 2 seeds": "compare report-tfidf again=report-tfidf --data @200.csv --task idh"
    " --seeds 2 --out @results --overwrite",
    "deidentify, 200 reports": "deidentify @200.csv --out @out.csv",
    "deidentify, 1 report of 100,000 characters": "deidentify @long-1.csv --out @out.csv",
    "concepts, 200 reports": "concepts @200.csv --out @out.csv",
    "concepts, 10,000 reports": "concepts @10000.csv --out @out.csv",
    "concepts, 100,000 sentences in xlsx": "concepts @sentences.xlsx --out @out.csv",
    "concepts, 10 reports of 100,000 characters": "concepts @long-10.csv --out @out.csv",
    "inspect --json, 1 HL7 message": "inspect @1.hl7 --json",
    "inspect --json, 9,000 HL7 messages": "inspect @9000.hl7 --json",
}


def write_inputs(folder):
    draw = random.Random(0)
    cases = [row for row in read(data("reports/glioma.csv")) if row["idh"]]
    cases = [case | {"first": classifier_passages(case["text"])[0].text} for case in cases]

    def rows(name, count, text):
        for number, case in enumerate(draw.choices(cases, k=count)):
            varied = re.sub(r"(?<![A-Za-z])\d", lambda _: draw.choice("123456789"), text(case))
            yield {"id": f"{name}-{number}", "text": varied, "idh": case["idh"], "cohort": case["cohort"]}

    def long(_):
        return "\n".join(case["text"] for case in draw.sample(cases, 100))[:100_000]

    for count in (200, 10_000):
        write_table(folder / f"{count}.csv", rows(count, count, lambda case: case["text"]))
    for count in (10, 1):
        write_table(folder / f"long-{count}.csv", rows("long", count, long))
    short = list(rows("sentence", 100_000, lambda case: f"{case['first'][:-1]} (series 1, image 111)."))
    write_table(folder / "sentences.csv", short)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in (short[0], *(row.values() for row in short)):
        sheet.append(list(line))
    book.save(folder / "sentences.xlsx")
    lines = data("hl7/scout-bulk.jsonl").read_text().splitlines()
    messages = [text.strip() + "\r" for line in lines if (text := json.loads(line)["latin1"]).isascii()]
    for count in (1, 9000):
        (folder / f"{count}.hl7").write_text("".join(islice(cycle(messages), count)))  # too far apart to be remembered


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", default="", help="time the rows whose names match; `predict` needs the first row's model"
    )
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs and the model for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "9000.hl7").exists():
            write_inputs(folder)
        for name, command in COMMANDS.items():
            if re.search(options.only, name):
                report_command(name, *(word.replace("@", f"{folder}/") for word in command.split()))


if __name__ == "__main__":
    main()
