"""A final report received to its SR stored in the PACS, beside stock roberta-base inference alone at 256 tokens.

    PACS_BRIDGE_DATA=... python -m benchmarks.report_latency

The `report` recipe is trained on 150 labelled rows of glioma.csv, and is sent 15 of its reports.
"""

import statistics
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification

from pacs_bridge.records.tables import Run
from pacs_models.card import CARD
from pacs_models.tables import read_table, write_table
from pacs_models.training.train import train
from tests.support.bridge import Bridge, Study
from tests.support.hl7 import oru
from tests.support.outside import data, wait_for

MODEL = Path(__file__).parents[1] / "build" / "benchmark-report"
REPORTS = 15


def median_seconds(work, repeats):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def to_result(bridge, study, text):
    bridge.send(study)
    bridge.wait_for_state(study, "waiting")
    start = time.time()
    bridge.hl7(oru(text, accession=study.accession))
    return wait_for(lambda: bridge.pacs.results(study.uid))[0].stat().st_mtime - start


def main():
    rows = [row for row in read_table(data("reports/glioma.csv")).rows if row["idh"]]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not (MODEL / CARD).exists():
            write_table(scratch / "train.csv", rows[:: len(rows) // 150][:150])
            train("report", scratch / "train.csv", ["idh"], MODEL, quiet=True)
        stroke = {"name": "stroke-cta", "modality": "CT", "priority": "stat", "concepts": True}
        with Bridge(scratch / "site", {"models": [MODEL]}, stroke) as bridge:
            wait_for(lambda: bridge.log.count("is ready") == 3)
            studies = [Study(scratch / str(n), accession=f"A{n + 1}") for n in range(REPORTS)]
            times = [to_result(bridge, study, row["text"]) for study, row in zip(studies, rows[1::30], strict=False)]
            stages = {
                stage: statistics.median(run.outcome["seconds"][stage] for run in bridge.rows(Run))
                for stage in ("classify_report", "write_results")
            }
    stock, tokens = (
        AutoModelForSequenceClassification.from_pretrained("FacebookAI/roberta-base").eval(),
        torch.randint(5, 5000, (1, 256)),
    )
    with torch.inference_mode():
        theirs = median_seconds(lambda: stock(tokens), REPORTS)
    ours = statistics.median(times)
    parts = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in stages.items())
    print(f"Report to SR: {ours:.2f} s ({parts}); the first after a start {times[0]:.2f} s")
    print(f"Stock roberta-base alone: {theirs:.2f} s; ours takes {ours / theirs:.1f} times that")


if __name__ == "__main__":
    main()
