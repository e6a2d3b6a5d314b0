"""`inspect`, `preprocess`, `analyze` and `segment` as users run them, start-up included, beside dcm2niix.

    PACS_BRIDGE_DATA=... python -m benchmarks.wide_images [STUDY...]

The MRI is real. The CTAs are synthetic, 512², with a scanner's noise so that they compress as real ones do, and have
324 slices unless named otherwise. Inputs are made once, in build/. `benchmarks.stroke` and
`benchmarks.report_latency` make the two full-size models.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

from benchmarks.cta_loading import apart, write_cta
from benchmarks.timing import report_command, time_command
from tests.support.dicom import enhanced, save
from tests.support.outside import dicom_set, program

BUILD = Path(__file__).parents[1] / "build"
INPUTS = BUILD / "wide-images"
REPORT = "FINDINGS: A 42 mm enhancing intra-axial mass in the left frontal lobe, with edema.\nIMPRESSION: Glioma."
CODECS = {
    "jpeg-lossless": (
        uid.JPEGLosslessSV1,
        lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=16),
    ),
    "jpeg-ls": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "jpeg-2000": (uid.JPEG2000Lossless, lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k")),
}
STUDIES = ("small", "mri", "uncompressed", *CODECS, "rle", "enhanced", "3000-slices")


def write_input(name, folder):
    from pacs_apps.phantom_study import write_study
    from pacs_models.phantoms.cohort import write_cohort
    from pacs_models.phantoms.cta import cta_phantom

    if name == "small":
        write_study(folder, cta_phantom(0, spacing=2.0).volumes)
    elif name == "mri":
        shutil.copytree(dicom_set("siemens-volunteer"), folder)
    elif name == "3000-slices":
        write_cta(folder, 3000)
    elif name == "uncompressed":
        write_cta(folder, 324)
        random = np.random.default_rng(0)
        for path in sorted(folder.rglob("*.dcm")):
            image = pydicom.dcmread(path)
            noisy = image.pixel_array + random.normal(1024, 8, (512, 512))
            image.set_pixel_data(noisy.clip(0, 4095).astype(np.uint16), "MONOCHROME2", 16)
            image.RescaleIntercept = -1024
            image.save_as(path)
    elif name == "segmenter":
        from pacs_models.recipes import load_recipe
        from pacs_models.training.train import train

        recipe = load_recipe("mri-segmenter-small", {"training.max_steps": 2})
        train(recipe, write_cohort(folder / "cohort", "mri", 10), [], folder, quiet=True)
        table = folder / "cohort/dataset.csv"
        table.write_text(table.read_text().replace(",mask,", ",unused,", 1))
    else:
        images = [pydicom.dcmread(path) for path in sorted(made("uncompressed").rglob("*.dcm"))]
        for image in images:
            if name == "rle":
                image.compress(uid.RLELossless)
            elif name in CODECS:
                syntax, encode = CODECS[name]
                image.PixelData = encapsulate([bytes(encode(image.pixel_array))])
                image.file_meta.TransferSyntaxUID = syntax
        save(folder, [enhanced(images)] if name == "enhanced" else images)


def made(name):
    if not (folder := INPUTS / name).exists():
        shutil.rmtree(unfinished := INPUTS / f"{name}.part", ignore_errors=True)
        apart(write_input, name, unfinished)  # or this process's memory would count towards each command's peak
        unfinished.rename(folder)
    return folder


def dcm2niix(study, out):
    """At its fastest compression, through pigz if installed. NaN where it fails, as Debian's does on JPEG-LS."""
    out.mkdir()
    began = time.perf_counter()
    done = subprocess.run([program("dcm2niix"), "-z", "y", "-1", "-b", "n", "-o", out, study], capture_output=True)
    return time.perf_counter() - began if done.returncode == 0 else float("nan")


def time_study(name, out):
    study, model = made(name), ["--model", BUILD / "benchmark-lvo"]
    if name == "mri":
        (out / "report.txt").write_text(REPORT)
        model = ["--model", BUILD / "benchmark-report", "--report", out / "report.txt"]
    timings = [
        time_command("inspect", study),
        time_command("preprocess", study, "--native", "--out", out / "native"),
        (dcm2niix(study, out / "peer"), 0),
        time_command("preprocess", study, "--out", out / "grid"),
        time_command("analyze", study, *model, "--out", out / "result"),
    ]
    seconds, peaks = zip(*timings, strict=True)
    print(f"{name:14}", *(f"{each:10.2f}" for each in seconds), f"{max(peaks):10.2f}", flush=True)


def main():
    columns = ("inspect", "--native", "dcm2niix", "preprocess", "analyze", "peak GB")
    print(f"{'Seconds':14}", *(f"{column:>10}" for column in columns))
    for name in sys.argv[1:] or (*STUDIES, "segmenter"):
        with tempfile.TemporaryDirectory() as out:
            if name in STUDIES:
                time_study(name, Path(out))
            else:
                arguments = (made(name), "--data", made(name) / "cohort/dataset.csv", "--out", out)
                report_command("segment: 10 synthetic heads, mri-segmenter-small", "segment", *arguments)


if __name__ == "__main__":
    main()
