"""Pairs an hour, beside the same studies pulled and preprocessed one after another; and a stroke's delay meanwhile.

Run from the repository's root: python -m benchmarks.harvest [STUDIES] [ROUNDS] [PROTOCOL] [PIXEL_MM] [MODEL]
PROTOCOL is orthanc, dicomweb or get. The studies are one synthetic CTA under many patients, in an Orthanc that shares
the cores. MODEL is an lvo model for the stroke route; by default a tiny one.
"""

import shutil
import statistics
import sys
import tempfile
import time
from datetime import date, datetime, timedelta
from pathlib import Path

from pacs_apps.analysis.pixels import preprocess_series
from pacs_apps.volumes import chosen_series
from pacs_bridge.deidentify import report_for_dataset
from pacs_bridge.harvest.pairs import load_scrubber
from pacs_bridge.harvest.run import harvest
from pacs_bridge.harvest.staging import Staging
from pacs_bridge.intake.messages import store_frame
from pacs_bridge.records.tables import Harvested
from pacs_hl7.intake import read_messages
from pacs_models.imaging.files import write_preprocessed
from pacs_models.imaging.preprocess import preprocess
from pacs_models.phantoms.cta import cta_phantom
from tests.support.bridge import Bridge, Study
from tests.support.harvest import peer_of, upload
from tests.support.hl7 import oru
from tests.support.models import tiny_image_model
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import free_port, wait_for


def archived(server, folder, phantom, count):
    """The phantom under so many patients, P1 onwards."""
    studies, when = [], datetime.now() - timedelta(10)
    for n in range(1, count + 1):
        studies.append(Study(folder / "study", phantom.volumes, patient_id=f"P{n}", accession=f"A{n}", when=when))
        upload(server, studies[-1].files)
        shutil.rmtree(folder / "study")
    return studies


def new_site(folder, peer, studies, report, *routes):
    settings = {"source": "archive", "dataset": folder / "dataset", "modality": "CT", "studies_per_hour": 1e9}
    settings["since"] = date.today() - timedelta(20)
    bridge = Bridge(folder, *routes, peers={"archive": peer}, harvest=settings, retention={"min_free_gb": 0})
    for study in studies:
        raw = oru(report, patient_id=study.patient_id, accession=study.accession, modality="CT")
        store_frame(bridge.site, raw, read_messages(raw))
    return bridge


def one_after_another(site, studies, report):
    """Seconds a study in each stage, with the same client, scrubber and preprocessing."""
    pacs, fetching, processing = site.pacs("archive"), 0, 0
    for study in studies:
        began, staging = time.perf_counter(), Staging(site, study.uid)
        for series in pacs.series(study.uid):
            staging.fetch(pacs, series)
        fetched = time.perf_counter()
        report_for_dataset(report, [study.patient_id], load_scrubber(None))
        write_preprocessed(site.archive.root / study.accession, preprocess_series(chosen_series(staging.folder)))
        staging.discard()
        fetching, processing = fetching + fetched - began, processing + time.perf_counter() - fetched
    return fetching / len(studies), processing / len(studies)


def harvested(site, count):
    """Seconds a pair, over a whole run."""
    began = time.perf_counter()
    assert harvest(site).added == count
    return (time.perf_counter() - began) / count


def stroke_seconds(bridge, phantom, name, harvesting=None):
    """From the first image sent to the SR stored."""
    study = Study(bridge.folder / name, phantom.volumes, patient_id=name, accession=name)
    if harvesting:
        pairs = len(bridge.rows(Harvested, Harvested.fate == "pair"))
        wait_for(lambda: len(bridge.rows(Harvested, Harvested.fate == "pair")) > pairs, 600)
        time.sleep(0.3)  # It is then in the midst of one preprocessing and one fetch.
        assert harvesting.poll() is None, "the harvest ended early: give more studies"
    began = time.perf_counter()
    bridge.send(study)
    bridge.wait_for_state(study, "done", 600)
    return time.perf_counter() - began


def stroke_delay(new_bridge, phantom, rounds):
    with new_bridge(0) as bridge:
        stroke_seconds(bridge, phantom, "WARM1")
        idle = [stroke_seconds(bridge, phantom, f"IDLE{n}") for n in range(1, rounds + 1)]
    busy = []
    for number in range(1, rounds + 1):  # A harvest of its own for each, so that none runs out of studies.
        with new_bridge(number) as bridge:
            stroke_seconds(bridge, phantom, "WARM1")
            harvesting = bridge.spawn("harvest")
            try:
                busy.append(stroke_seconds(bridge, phantom, "BUSY1", harvesting))
            finally:
                harvesting.kill()
                harvesting.wait()
    return statistics.median(idle), busy


def main(count=8, rounds=3, protocol="orthanc", pixel=0.5, model=None):
    count, rounds = int(count), int(rounds)
    phantom = cta_phantom(1, spacing=(float(pixel), float(pixel), max(1, float(pixel))), occlusion="m1")
    report_for_dataset(phantom.report, [], load_scrubber(None))
    preprocess(phantom.volumes)
    with tempfile.TemporaryDirectory() as scratch, loopback_only():
        folder = Path(scratch)
        model = Path(model).resolve() if model else tiny_image_model(folder / "model", "lvo")
        route = {"modality": "CT", "priority": "stat", "models": [model]}
        with orthanc(folder / "orthanc", modalities={"bridge": ("PACSBRIDGE", free_port())}) as server:
            studies, peer = archived(server, folder, phantom, count), peer_of(server, protocol)

            def site(name, *routes):
                return new_site(folder / name, peer, studies, phantom.report, *routes)

            measured = [
                (*one_after_another(site(f"a{n}").site, studies, phantom.report), harvested(site(f"b{n}").site, count))
                for n in range(rounds)
            ]
            fetching, processing, ours = map(statistics.median, zip(*measured, strict=True))
            size = " × ".join(map(str, phantom.volumes["cta"].GetSize()))
            print(f"{count} synthetic CTAs of {size} by {protocol}; pairs an hour, medians of {rounds}")
            print(f"  retrieval alone {3600 / fetching:.0f}, preprocessing alone {3600 / processing:.0f}")
            print(f"  one after another {3600 / (fetching + processing):.0f}, harvest {3600 / ours:.0f}")
            slower = max(fetching, processing)
            print(f"  {(fetching + processing) / ours:.2f}× one after another; {slower / ours:.0%} of the slower stage")
            idle, busy = stroke_delay(lambda n: site(f"stroke{n}", route), phantom, rounds)
            print(f"Stroke, first image to SR stored: {idle:.2f} s idle, {statistics.median(busy):.2f} s in a harvest")
            print(f"  delay {statistics.median(busy) - idle:.2f} s, at worst {max(busy) - idle:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
