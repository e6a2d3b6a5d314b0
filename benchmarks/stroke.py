"""A 324-slice 512² CTA, from the first image sent to the SR stored in the PACS, beside the stock parts.

    python -m benchmarks.stroke [--repeats 3] [--no-peer]

A synthetic CTA, default settings, and the full-size `lvo` network. Its weights have had one epoch.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import pydicom

from benchmarks.cta_loading import write_cta
from pacs_bridge.records.tables import Run
from pacs_models.card import CARD
from pacs_models.model import load_model
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.recipes import load_recipe
from pacs_models.training.train import train
from tests.support.bridge import Bridge
from tests.support.outside import program, wait_for

MODEL = Path(__file__).parents[1] / "build" / "benchmark-lvo"
SLICES = 324


def send(study, port):
    command = [program("storescu"), "--scan-directories", "--recurse", "127.0.0.1", str(port), study]
    subprocess.run(command, check=True, env=os.environ | {"TCP_NODELAY": "1"})


def ours(bridge, study):
    study_uid = pydicom.dcmread(next(study.rglob("*.dcm"))).StudyInstanceUID
    os.sync()
    start = time.time()
    send(study, bridge.settings["dicom"]["port"])
    received = time.time() - start
    [sr] = wait_for(lambda: bridge.pacs.results(study_uid))
    assert "Probability" in bridge.srs(study_uid)[0]
    return {"receive": received, **bridge.rows(Run)[-1].outcome["seconds"], "total": sr.stat().st_mtime - start}


def report(name, runs):
    medians = {stage: statistics.median(run[stage] for run in runs) for stage in runs[0]}
    total = medians.pop("total")
    print(f"{name}: {total:.1f} s ({', '.join(f'{stage} {s:.2f}' for stage, s in medians.items())})", flush=True)
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not (MODEL / CARD).exists():
            recipe = load_recipe("lvo", {"training.epochs": 1, "training.batch_size": 2})
            train(recipe, write_cohort(scratch / "cohort", "cta", 16), ["lvo"], MODEL, quiet=True)
        studies = [scratch / str(n) for n in range(options.repeats)]
        for study in studies:
            write_cta(study, SLICES)
        route = {"name": "stroke-cta", "modality": "CT", "priority": "stat", "models": [MODEL]}
        with Bridge(scratch / "site", route, dicom={"quiet_seconds": 2}) as bridge:
            wait_for(lambda: bridge.log.count("is ready") == 2)
            runs = [ours(bridge, study) for study in studies]
            total = report("pacs-bridge", runs)
            print(f"  the first study after a start: {runs[0]['total']:.1f} s")
            if not options.no_peer:
                from benchmarks.stock_stroke import stock_stages

                bridge.kill()
                eager = load_model(MODEL, fast=False)
                runs = [
                    stock_stages(partial(send, study), eager, bridge.pacs.port, f"{study}-stock") for study in studies
                ]
                stock = report("stock parts", [run | {"total": sum(run.values())} for run in runs])
                print(f"ratio {stock / total:.1f}")


if __name__ == "__main__":
    main()
