"""The question-answering extractor, before and after fine-tuning, beside the lexicons.

    PACS_BRIDGE_DATA=... python -m benchmarks.concept_qa [--sentences 60]

No public reports here have span labels. So it is tuned and scored on generated sentences, and on a radiologist's
sentences only its agreement with the lexicons is given, which is no measure of accuracy.
"""

import argparse
import os
import random
import tempfile
from pathlib import Path

from benchmarks.report_text import half_of, read
from pacs_models.concept_qa.extractor import QaExtractor
from pacs_models.concept_qa.fine_tune import SETTINGS, fine_tune
from pacs_models.text.concepts import extract
from pacs_models.text.sections import classifier_passages
from tests.support import spans


def agreement(extractor, sentences):
    """F1 of concept keys against the lexicons'."""
    pairs = [[{concept.key for concept in one(sentence)} for one in (extractor, extract)] for sentence in sentences]
    return 2 * sum(len(ours & theirs) for ours, theirs in pairs) / sum(len(a) + len(b) for a, b in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sentences", type=int, default=60, help="to fine-tune on, for two epochs")
    training = spans.sentences(parser.parse_args().sentences, seed=0)
    seen = {rows[0]["text"] for rows in training}
    held_out = [rows for rows in spans.sentences(40, seed=1) if rows[0]["text"] not in seen]
    templates = read(Path(os.environ["PACS_BRIDGE_DATA"]) / "reports/neuro-templates.csv")
    real = {p.text for row in templates if half_of(row["text"]) == "held-out" for p in classifier_passages(row["text"])}
    real = random.Random(0).sample(sorted(real), 30)
    with tempfile.TemporaryDirectory() as name:
        labels, folder = spans.write_labels(Path(name) / "spans.csv", training), Path(name) / "tuned"
        fine_tune(labels, folder, settings=SETTINGS.model_copy(update={"epochs": 2, "learning_rate": 1e-4}))
        extractors = {"lexicons": extract, "untuned": QaExtractor().extract, "tuned": QaExtractor(folder).extract}
        for name, extractor in extractors.items():
            print(
                f"{name}: F1 {spans.concept_f1(extractor, held_out):.2f} on {len(held_out)} generated sentences;"
                f" agreement {agreement(extractor, real):.2f} on {len(real)} real ones"
            )


if __name__ == "__main__":
    main()
