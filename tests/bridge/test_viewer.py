"""What a radiologist sees: results opened in a real OHIF, from a real Orthanc.

With VIEWER_SCREENSHOTS set to a folder, each view is saved there.
"""

import os
import re
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pacs_apps.phantom_study import write_study
from pacs_apps.request import Request, ResultRequest, SourceReport
from pacs_apps.run import run
from pacs_models.imaging.masks import largest
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom
from tests.support.browser import WEBGL, chromium, ohif, ohif_files
from tests.support.mri import FixedAid
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import wait_for
from tests.support.results import GLIOMA, MASS, FixedModel

pytestmark = pytest.mark.acceptance


class Viewer:
    def __init__(self, pacs, page, url):
        self.pacs, self.page, self.url = pacs, page, url
        self.viewport = page.locator('[data-cy="viewport-pane"]').first

    def open(self, folder, study_uid):
        self.pacs.upload(sorted(folder.rglob("*.dcm")))
        self.page.goto(f"{self.url}/viewer?StudyInstanceUIDs={study_uid}")

    def show(self, modality, version=1):
        thumbnails = self.page.locator('[data-cy^="study-browser-thumbnail"]')
        thumbnails.filter(has_text=re.compile(modality)).filter(has_text=f"AI v{version} ").first.dblclick()

    def read(self, outcome, version=1):
        """Every sentence of the SR must be on the screen."""
        self.show("SR", version)
        for sentence in outcome.results[0].sentences:
            self.viewport.get_by_text(sentence).first.wait_for(state="visible")
        return " ".join(self.viewport.inner_text().split())

    def pixels(self):
        """Of the viewport, clear of the viewer's own lettering."""
        image = np.asarray(Image.open(BytesIO(self.viewport.screenshot())).convert("RGB"), int)
        return image[80:-80, 40:-40]

    def keep(self, name):
        if folder := os.environ.get("VIEWER_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"ohif-{name}.png")


class Brightest(FixedAid):
    def segment(self, images):
        flair = images.volumes["flair"]
        return largest(flair > np.percentile(flair[images.brain_mask], 98))


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    files = ohif_files()
    with loopback_only(), ExitStack() as running:
        pacs = running.enter_context(orthanc(tmp_path_factory.mktemp("orthanc")))
        url, page = running.enter_context(ohif(files, pacs)), running.enter_context(chromium(*WEBGL))
        page.add_init_script("""localStorage.setItem("shownTours", '["basicViewerTour"]')""")
        yield (viewer := Viewer(pacs, page, url))
        viewer.keep("last")


def analyse(folder, version, models, **request):
    earlier = folder / f"v{version - 1}" / "sr.dcm" if version > 1 else None
    wanted = Request(route="brain", results=(ResultRequest(version=version, predecessor=earlier),), **request)
    return run(folder / "study" if models else None, folder / f"v{version}", models, wanted)


def warm(pixels):
    """The result's own colours: images are grey, and the viewer is blue."""
    return pixels[..., 0] - pixels[..., 2] > 30


def test_a_tumour_result_its_correction_and_its_withdrawal_can_each_be_read(viewer, tmp_path):
    uid = write_study(tmp_path / "study", mri_phantom(1, roles=("t1",), spacing=(4, 4, 10)).volumes, accession="A7")
    first = analyse(tmp_path, 1, [FixedModel("idh")], report=GLIOMA)
    report = SourceReport(text=GLIOMA.text.replace("left", "right"), accession="A7", status="corrected")
    model = FixedModel("idh", probability=0.2, evidence=(MASS.replace("left", "right"),))
    corrected = analyse(tmp_path, 2, [model], report=report)
    withdrawn = analyse(tmp_path, 3, [], withdraw=True, note="The report was cancelled.")
    viewer.open(tmp_path, uid)

    text = viewer.read(first)
    assert "If this is a glioma: IDH-mutant" in text
    assert MASS in text
    viewer.keep("tumour")
    text = viewer.read(corrected, 2)
    assert "If this is a glioma: IDH-wildtype" in text
    assert 'It supersedes "AI v1 brain' in text
    assert "left frontal" not in text
    viewer.keep("corrected")
    text = viewer.read(withdrawn, 3)
    assert "is withdrawn and no longer holds" in text
    assert "IDH-" not in text
    viewer.keep("withdrawn")


def test_an_occlusion_shows_with_its_side_and_its_summary_image(viewer, tmp_path):
    uid = write_study(tmp_path / "study", cta_phantom(1, spacing=(1.5, 1.5, 1.5), occlusion="m1", side="left").volumes)
    outcome = analyse(tmp_path, 1, [FixedModel("lvo", roles=("cta",), side="left")])
    viewer.open(tmp_path, uid)

    text = viewer.read(outcome)
    assert "Suspected occlusion of the ICA, M1, M2 or A1, on the patient's left" in text
    assert "Not assessed: basilar" in text
    viewer.keep("lvo")
    viewer.show("OT")
    viewer.viewport.locator("canvas").first.wait_for()
    wait_for(lambda: warm(viewer.pixels()).sum() > 1000, 60)
    viewer.keep("summary")


def test_not_analysed_is_said_and_is_not_a_negative(viewer, tmp_path):
    uid = write_study(tmp_path / "study", {"cta": cta_phantom(1, spacing=(2, 2, 2)).volumes["cta"][:, :, 30:40]})
    outcome = analyse(tmp_path, 1, [FixedModel("lvo", roles=("cta",))])
    viewer.open(tmp_path, uid)

    text = viewer.read(outcome)
    assert "not analysed" in text
    assert "This is not a negative result." in text
    viewer.keep("not-analysed")


def test_the_outline_lies_over_the_tumour(viewer, tmp_path):
    phantom = mri_phantom(1, roles=("t1", "flair"), spacing=(2, 2, 3), side="left")
    uid = write_study(tmp_path / "study", phantom.volumes, accession="A7")
    outcome = analyse(tmp_path, 1, [Brightest("mask", ("t1", "flair"))], report=GLIOMA)
    viewer.open(tmp_path, uid)

    assert "mL (predicted)" in viewer.read(outcome)
    viewer.show("SEG")
    viewer.viewport.locator("canvas").first.wait_for()
    wait_for(lambda: warm(viewer.pixels()).any(), 60)  # It opens at the outline's top slice.
    viewer.viewport.hover()
    for _ in range(7):
        viewer.page.mouse.wheel(0, 100)
    wait_for(lambda: warm(viewer.pixels()).sum() > 3000, 60)
    viewer.keep("seg")
    pixels = viewer.pixels()
    assert np.median(np.nonzero(warm(pixels))[1]) > pixels.shape[1] / 2  # The left is on the right.
