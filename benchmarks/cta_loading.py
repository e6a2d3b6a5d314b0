"""A long CTA from files to model input, beside the time that pydicom needs only to read and stack its pixels.

    python benchmarks/cta_loading.py [--slices 600 3000] [--repeats 3]

The CTA is a synthetic head with a neck, 512 × 512 and uncompressed. Each side runs in a process of its own, with the
files in the page cache and after one run that is not counted. Every run reads the headers anew.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

LENGTH_MM = 360  # arch to vertex
FIELD_MM = 250


def write_cta(folder: Path, slices: int) -> None:
    from pacs_apps.phantom_study import write_study
    from pacs_models.phantoms.cta import cta_phantom

    head = sitk.DICOMOrient(cta_phantom(0, spacing=1.0).volumes["cta"], "LPS")
    centre = head.TransformContinuousIndexToPhysicalPoint([(length - 1) / 2 for length in head.GetSize()])
    top = centre[2] + head.GetSize()[2] * head.GetSpacing()[2] / 2
    scan = sitk.Resample(
        head,
        size=(512, 512, slices),
        outputOrigin=(centre[0] - FIELD_MM / 2, centre[1] - FIELD_MM / 2, top - LENGTH_MM),
        outputSpacing=(FIELD_MM / 512, FIELD_MM / 512, LENGTH_MM / slices),
        interpolator=sitk.sitkLinear,
        outputPixelType=sitk.sitkInt16,
        useNearestNeighborExtrapolator=True,  # The lowest slice goes on as the neck.
    )
    write_study(folder, {"cta": scan})


def with_pydicom(folder: Path) -> list[float]:
    start = time.perf_counter()
    np.stack([pydicom.dcmread(path).pixel_array for path in sorted(folder.rglob("*.dcm"))])
    return [time.perf_counter() - start]


def with_pacs_bridge(folder: Path) -> list[float]:
    from pacs_apps.volumes import study_volumes
    from pacs_models.imaging.preprocess import preprocess

    for path in folder.rglob("*.dcm"):
        os.utime(path)  # A changed file's header is not taken from the cache.
    start = time.perf_counter()
    volumes = study_volumes(folder)
    built = time.perf_counter()
    preprocess(volumes)
    return [time.perf_counter() - start, built - start]


def measure(side, folder: Path, repeats: int) -> tuple[list[float], float]:
    """Median seconds, and the process's peak memory in GB."""
    runs = [side(folder) for _ in range(repeats + 1)][1:]
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return [statistics.median(column) for column in zip(*runs, strict=True)], int(peak_kib) * 1024 / 1e9


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slices", type=int, nargs="+", default=[600, 3000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("slices  pydicom s  pydicom GB  to volume s  ratio  to model input s  ratio  peak GB")
    for slices in options.slices:
        with tempfile.TemporaryDirectory() as name:
            apart(write_cta, Path(name), slices)
            (peer,), peer_peak = apart(measure, with_pydicom, Path(name), options.repeats)
            (whole, volume), peak = apart(measure, with_pacs_bridge, Path(name), options.repeats)
        print(
            f"{slices:6}  {peer:9.2f}  {peer_peak:10.2f}  {volume:11.2f}  {volume / peer:5.2f}"
            f"  {whole:16.2f}  {whole / peer:5.2f}  {peak:7.2f}"
        )


if __name__ == "__main__":
    main()
