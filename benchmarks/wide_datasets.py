"""The commands that make datasets and learn from them without labels, at one size and at ten times that.

    python -m benchmarks.wide_datasets [COUNT...]    # by default 20 and 200

All is synthetic. The archive is an Orthanc on the same cores, with a tenth as many CTAs as there are phantoms.
"""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.harvest import archived, new_site
from benchmarks.timing import report_command
from pacs_bridge.harvest.pairs import load_scrubber
from pacs_models.phantoms.cta import cta_phantom
from tests.support import spans
from tests.support.harvest import peer_of
from tests.support.models import tiny_image_model
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc

COMMANDS = {
    "phantoms, # MRI": "phantoms mri --count # --out @mri",
    "phantoms, # CTA": "phantoms cta --count # --out @cta",
    "pretrain lvo-tiny, # pairs": "pretrain lvo-tiny --data @cta --out @stage1",
    "pretrain with a text encoder, # pairs": "pretrain lvo-tiny --data @cta --out @clip"
    " --set stage1.architecture=clip-text --set stage1.network.base=distilbert/distilbert-base-uncased",
    "zero-shot, # volumes": "zero-shot @clip --data @cta --out @scores.csv"
    " --positive 'Left M1 occlusion.' --negative 'No occlusion.'",
    "train lvo-tiny, # volumes": "train lvo-tiny --data @cta --task lvo --init @stage1 --out @lvo",
    "train-concepts, # sentences, one epoch": "train-concepts @spans.csv --epochs 1 --out @extractor",
}


def time_learning(folder, count):
    spans.write_labels(folder / "spans.csv", spans.sentences(count, seed=2))
    for name, command in COMMANDS.items():
        words = shlex.split(command.replace("#", str(count)))
        report_command(name.replace("#", str(count)), *(word.replace("@", f"{folder}/") for word in words))


def time_archive(folder, count):
    phantom = cta_phantom(2, spacing=(0.5, 0.5, 1), occlusion="m1")
    route = {"modality": "CT", "models": [tiny_image_model(folder / "model", "lvo")]}
    load_scrubber(None)  # downloads it, which cannot be done on loopback
    with loopback_only(), orthanc(folder / "orthanc") as server:
        studies = archived(server, folder, phantom, count)
        config = ("--config", new_site(folder / "site", peer_of(server), studies, phantom.report, route).config)
        for name, *words in [
            ("harvest --dry-run", "harvest", "--dry-run"),
            ("harvest", "harvest"),
            ("harvest with nothing new", "harvest"),
            ("pull", "pull", "--from", "archive", *(study.accession for study in studies)),
            ("forget one patient", "forget", "P1", "--yes"),
        ]:
            report_command(f"{name}, {count} studies of {len(studies[0].files)} images", *words, *config)


def main(*counts):
    for count in [int(each) for each in counts] or [20, 200]:
        with tempfile.TemporaryDirectory() as folder:
            time_learning(Path(folder), count)
            time_archive(Path(folder), count // 10)


if __name__ == "__main__":
    main(*sys.argv[1:])
