"""Three outside judges of the DICOM that we write, and the text of an SR."""

import re
import subprocess
import tempfile
from pathlib import Path

import pydicom
import pytest

from tests.support.outside import program

PIXELMED = Path("/usr/share/java/pixelmed.jar")

# PixelMed's own command takes one file, and spends 14 s on compiling its rules.
_VALIDATE_MANY = """
import com.pixelmed.dicom.AttributeList;
import com.pixelmed.validate.DicomSRValidator;

public class ValidateMany {
    public static void main(String[] paths) throws Exception {
        DicomSRValidator validator = new DicomSRValidator();
        for (String path : paths) {
            AttributeList list = new AttributeList();
            list.read(path);
            System.out.println("File " + path + "\\n" + validator.validate(list));
        }
    }
}
"""


def _run(*command):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout.decode(errors="replace")


def _is_sr(path):
    return pydicom.dcmread(path, stop_before_pixels=True).Modality == "SR"


def assert_valid(*paths):
    """No error from dciodvfy, nor, for an SR, from dsrdump."""
    assert paths
    for path in paths:
        _, said = _run(program("dciodvfy"), path)
        assert not re.search(r"^(Error|Abort)", said, re.MULTILINE), f"{path}\n{said}"
        if _is_sr(path):
            status, said = _run(program("dsrdump"), path)
            assert status == 0 and not re.search(r"^[EF]: ", said, re.MULTILINE), f"{path}\n{said}"


def assert_pixelmed_valid(*paths):
    """No template fault in the SRs among `paths`. Slow to start: pass all files in one call.

    PixelMed skips the template under a title that it does not know, so such an SR is also checked under 126000.
    """
    if not PIXELMED.is_file():
        pytest.skip("PixelMed is not installed")
    reports = [path for path in paths if _is_sr(path)]
    assert reports
    with tempfile.TemporaryDirectory() as scratch:
        for index, path in enumerate(list(reports)):
            document = pydicom.dcmread(path)
            title = document.ConceptNameCodeSequence[0]
            if title.CodingSchemeDesignator != "DCM":
                title.CodeValue, title.CodingSchemeDesignator = "126000", "DCM"
                title.CodeMeaning = "Imaging Measurement Report"
                reports.append(Path(scratch, f"retitled-{index}.dcm"))
                document.save_as(reports[-1])
        source = Path(scratch, "ValidateMany.java")
        source.write_text(_VALIDATE_MANY)
        limits = [f"-Djdk.xml.xpath{limit}Limit=0" for limit in ("ExprOp", "ExprGrp", "TotalOp")]
        status, said = _run(program("java"), "-XX:TieredStopAtLevel=1", *limits, "-cp", PIXELMED, source, *reports)
    assert status == 0 and said.count("IOD validation complete") == len(reports), said
    assert "Found Root Template TID_1500" in said, said
    assert not re.search(r"^Error", said, re.MULTILINE), said


def sr_text(source):
    """A line for each content item, as `name: value`."""
    document = source if isinstance(source, pydicom.Dataset) else pydicom.dcmread(source)
    return "\n".join(_lines(document))


def _lines(item):
    value = item.get("TextValue", "")
    if "ConceptCodeSequence" in item:
        value = item.ConceptCodeSequence[0].CodeMeaning
    for measured in item.get("MeasuredValueSequence", []):
        value = f"{float(measured.NumericValue):g} {measured.MeasurementUnitsCodeSequence[0].CodeValue}"
    yield f"{item.ConceptNameCodeSequence[0].CodeMeaning}: {value}".strip()
    for child in item.get("ContentSequence", []):
        yield from _lines(child)
