import base64
import subprocess
from math import cos, radians, sin

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from imagecodecs import jpeg2k_encode, jpeg8_encode
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from pacs_apps.phantom_study import write_study
from pacs_apps.series import choose, scan
from pacs_apps.volumes import build, defect, interpolated, study_volumes
from pacs_models.errors import InputError, UnfitInput
from pacs_models.roles import ROLES
from tests.support.dicom import (
    AXIAL,
    CORONAL,
    CT,
    FLAIR,
    SAGITTAL,
    T1,
    T2,
    bright_point,
    enhanced,
    joined,
    save,
    series_of,
    slices,
    voxels_of,
)
from tests.support.outside import program

OBLIQUE = (cos(0.4), sin(0.4), 0, -sin(0.4) * cos(0.3), cos(0.4) * cos(0.3), sin(0.3))
NOISE = np.random.default_rng(0).integers(-1000, 3000, (5, 48, 64)).astype(np.int16)


def numbers(volume):
    return voxels_of(volume)[:, 0, 0].tolist()


def position_of(image, row, column):
    """PS3.3 C.7.6.2.1.1."""
    along_row, down_column = np.reshape(image.ImageOrientationPatient, (2, 3)).astype(float)
    between_rows, between_columns = map(float, image.PixelSpacing)
    origin = np.array(image.ImagePositionPatient, float)
    return origin + column * between_columns * along_row + row * between_rows * down_column


def marked(count=9, at=4):
    voxels = np.zeros((count, 20, 30), np.int16)
    voxels[at, 5, 24] = 10000
    return voxels


@pytest.mark.parametrize("orientation", [AXIAL, SAGITTAL, CORONAL, OBLIQUE, (-1, 0, 0, 0, 1, 0)])
@pytest.mark.parametrize("step", [3, -3])
@pytest.mark.parametrize("multi_frame", [False, True])
def test_marker_stays_in_place_with_non_square_pixels(tmp_path, orientation, step, multi_frame):
    images = slices(voxels=marked(at=2), orientation=orientation, step=step, PixelSpacing=[0.5, 2])
    volume = build(series_of(tmp_path, [enhanced(images)] if multi_frame else images))
    assert bright_point(volume) == pytest.approx(position_of(images[2], 5, 24), abs=1e-3)
    assert volume.GetSpacing() == pytest.approx((2, 0.5, 3), abs=1e-3)


def test_slices_are_ordered_by_position_alone(tmp_path):
    images = slices(count=8, SpacingBetweenSlices=-7)
    for image, number in zip(images, [3, 8, 1, 5, 2, 7, 4, 6], strict=True):
        image.InstanceNumber = number
    volume = build(series_of(tmp_path, images))
    assert numbers(volume) == list(range(1, 9))
    assert volume.GetSpacing()[2] == 4


@pytest.mark.parametrize("heights", [range(0, 36, 4), [0, 2, 4, 6, 7, 12, 17, 22, 27]], ids=["even", "uneven"])
@pytest.mark.parametrize("degrees", [-18.5, 25])
def test_gantry_tilt_is_corrected(tmp_path, heights, degrees):
    tilted = (1, 0, 0, 0, cos(radians(degrees)), sin(radians(degrees)))
    images = slices(voxels=marked(at=6), orientation=tilted, PixelSpacing=[0.5, 0.7], **CT)
    for image, height in zip(images, heights, strict=True):
        image.ImagePositionPatient = [-10, -20, height]
    volume = build(series_of(tmp_path, images))
    direction = np.reshape(volume.GetDirection(), (3, 3))
    assert direction @ direction.T == pytest.approx(np.eye(3), abs=1e-6)
    assert bright_point(volume) == pytest.approx(position_of(images[6], 5, 24), abs=0.2)


def test_uneven_spacing_is_resampled_to_true_heights(tmp_path):
    heights = np.array([0, 2, 4, 6, 8, 14, 20, 26, 32])
    ramp = np.broadcast_to(10 * heights[:, None, None], (9, 6, 8)).astype(np.int16)
    volume = build(series_of(tmp_path, slices(voxels=ramp, heights=heights, step=2, **CT)))
    assert volume.GetSpacing()[2] == 2
    assert numbers(volume) == list(range(0, 321, 20))


def test_rounded_positions_cause_no_resampling(tmp_path):
    volume = build(series_of(tmp_path, slices(heights=np.round(np.arange(30) * 0.625, 1), step=0.625)))
    assert numbers(volume) == list(range(1, 31))


@pytest.mark.parametrize("multi_frame", [False, True])
def test_each_slice_is_rescaled_once_by_its_own_slope(tmp_path, multi_frame):
    images = slices(count=3)
    for image, slope in zip(images, [1, 0.25, 3], strict=True):
        image.RescaleSlope, image.RescaleIntercept = slope, -10
    if multi_frame:
        images = [enhanced(images)]
        images[0].RescaleSlope, images[0].RescaleIntercept = 1, -10
    assert numbers(build(series_of(tmp_path, images))) == [-9, -9.5, -1]


@pytest.mark.parametrize(
    ("stored", "kind"), [(4000, sitk.sitkInt16), (33500, sitk.sitkInt16), (65000, sitk.sitkFloat32)]
)
def test_hounsfield_units_stay_16_bit_unless_they_would_overflow(tmp_path, stored, kind):
    voxels = np.zeros((3, 6, 8), np.uint16)
    voxels[2] = stored
    volume = build(series_of(tmp_path, slices(voxels=voxels, RescaleSlope=1, RescaleIntercept=-1024, **CT)))
    assert (volume.GetPixelID(), numbers(volume)) == (kind, [-1024, -1024, stored - 1024])


def test_slices_of_different_pixel_types_keep_their_values(tmp_path):
    voxels = [np.full((6, 8), value, kind) for value, kind in [(200, np.uint8), (-5, np.int16), (40000, np.uint16)]]
    assert numbers(build(series_of(tmp_path, slices(voxels=voxels)))) == [200, -5, 40000]


@pytest.mark.parametrize(("kind", "value"), [(np.uint16, 0xFFE), (np.int16, -2)])
def test_bits_above_those_stored_are_ignored(tmp_path, kind, value):
    images = slices(voxels=np.full((2, 6, 8), 0x5FFE, kind))
    for image in images:
        image.BitsStored, image.HighBit = 12, 11
    assert numbers(build(series_of(tmp_path, images))) == [value, value]


@pytest.mark.parametrize("multi_frame", [False, True])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_transfer_syntaxes_give_the_same_voxels(tmp_path, syntax, multi_frame):
    images = slices(voxels=NOISE // 8, RescaleSlope=2, RescaleIntercept=-7, **FLAIR)
    images = [enhanced(images)] if multi_frame else images
    for image in images:
        if syntax.is_compressed:
            image.compress(syntax)
        elif not syntax.is_little_endian:
            image.PixelData = image.pixel_array.astype(">i2").tobytes()
        image.file_meta.TransferSyntaxUID = syntax
    series = series_of(tmp_path, images)
    assert np.array_equal(voxels_of(build(series)), NOISE // 8 * 2 - 7)
    assert choose([series])[0].role == "flair"


@pytest.mark.parametrize(("option", "tolerance"), [("+e1", 0), ("+el", 0), ("+eb", 3), ("+ee", 3)])
def test_jpeg_from_dcmtk_is_read(tmp_path, option, tolerance):
    smooth = np.broadcast_to(np.arange(64) * 3, (3, 48, 64)).astype(np.uint8 if option == "+eb" else np.uint16)
    images = slices(voxels=smooth, Modality="OT", SOPClassUID=uid.SecondaryCaptureImageStorage)
    for image in images:
        image.BitsStored = min(image.BitsStored, 12)
        image.HighBit = image.BitsStored - 1
    for path in save(tmp_path, images):
        subprocess.run([program("dcmcjpeg"), option, "+sp" if tolerance else "+tl", path, path], check=True)
    assert np.abs(voxels_of(build(scan(tmp_path)[0])) - smooth.astype(int)).max() <= tolerance


def test_htj2k_is_read(tmp_path):
    ramp = (np.arange(48).reshape(6, 8) * 50 - 1000).astype(np.int16)
    encoded_by_openjph = base64.b64decode(
        "/0//UQApQAAAAAAIAAAABgAAAAAAAAAAAAAACAAAAAYAAAAAAAAAAAABjwEB/1AACAACAAAACv9SAAwAAgABAAUEBEAB/1wAEyCIkJCQ"
        "kJCQkJCQkJCQiIiI/2QAFwABT3BlbkpQSCBWZXIgMC4yNi4zLv+QAAoAAAAAAFgAAf+TwAAl+QCHdAAAAMAAEsAAEwDGAYd0AEb9Awd0"
        "AMAAE0AAEwBg8AECdADj8QAiNADAACpgABVgoij+oCIwgnYAHnvsscfAQgG+tgD/2Q=="
    )
    images = slices(voxels=[ramp, ramp])
    for image in images:
        image.file_meta.TransferSyntaxUID = uid.HTJ2KLossless
        image.PixelData = encapsulate([encoded_by_openjph])
    assert np.array_equal(voxels_of(build(series_of(tmp_path, images))), [ramp, ramp])


def test_files_without_a_preamble_are_read(tmp_path):
    for image in slices(count=3):
        del image.file_meta
        image.save_as(tmp_path / str(image.InstanceNumber), implicit_vr=True, little_endian=True)
    assert numbers(build(scan(tmp_path)[0])) == [1, 2, 3]


@pytest.mark.parametrize("implicit", [False, True])
def test_files_that_misstate_their_encoding_are_read(tmp_path, implicit):
    for image in slices(count=3):
        image.preamble = bytes(128)
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if implicit else uid.ImplicitVRLittleEndian
        path = tmp_path / str(image.InstanceNumber)
        pydicom.dcmwrite(path, image, implicit_vr=implicit, little_endian=True, force_encoding=True)
    assert numbers(build(scan(tmp_path)[0])) == [1, 2, 3]


def test_dicomdir_documents_and_strays_are_passed_over(tmp_path):
    records = {"StudyDate": "20240101", "StudyTime": "12", "StudyID": "1", "PatientName": "A"}
    disc = FileSet()
    for image in slices("T2", count=30, **T2, **records):
        disc.add(image)
    disc.write(tmp_path)
    (report,) = slices(count=1, Modality="SR", SOPClassUID=uid.BasicTextSRStorage, SeriesNumber=9)
    del report.PixelData
    save(tmp_path, [report])
    for name, content in {"empty": b"", "notes.txt": b"x" * 500, "bad.dcm": bytes(128) + b"DICM\x02\0junk"}.items():
        (tmp_path / name).write_bytes(content)
    assert [series.modality for series in scan(tmp_path)] == ["MR", "SR"]
    assert numbers(study_volumes(tmp_path)["t2"]) == list(range(1, 31))


@pytest.mark.parametrize("extra", [{"ImagePositionPatient": None}, {"orientation": SAGITTAL}])
def test_a_reference_picture_in_the_series_is_left_out(tmp_path, extra):
    images = joined(slices(count=1, first=0, **extra), slices(count=6))
    assert numbers(build(series_of(tmp_path, images))) == list(range(1, 7))


def test_a_slice_that_lost_its_position_leaves_a_hole(tmp_path):
    images = slices(count=12)
    del images[5].ImagePositionPatient
    assert "gap of 8 mm" in defect(series_of(tmp_path, images))


def test_a_copied_file_counts_once(tmp_path):
    images = slices(count=5)
    save(tmp_path / "copy", images[:3])
    series = series_of(tmp_path, images)
    assert (series.images, numbers(build(series))) == (5, [1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (lambda: slices(count=1), "only one slice"),
        (lambda: slices(heights=[5, 5, 5, 5]), "only one slice"),
        (lambda: slices(count=3, ImageOrientationPatient=[0] * 6), "not a volume"),
        (lambda: slices(count=3, PixelSpacing=[0, 0]), "not a volume"),
        (lambda: joined(slices(count=3), slices(count=3, orientation=CORONAL)), "differ in orientation"),
        (lambda: joined(slices(count=3), slices(heights=[12, 16], PatientID="P2")), "more than one patient"),
    ],
)
def test_what_is_no_volume_is_refused(tmp_path, images, cause):
    with pytest.raises(UnfitInput, match=cause):
        build(series_of(tmp_path, images()))


@pytest.mark.parametrize(
    "kept",
    [
        [*range(20), *range(36, 60)],
        [*range(20), *range(22, 60)],
        [*range(0, 30), *range(31, 60, 2)],
        list(range(0, 60, 2)),
        [0, *range(10, 60)],
        [*range(10), *range(11, 30), *range(31, 60)],
    ],
    ids=["sixteen", "two", "half of the second pass", "every other", "near the end", "two apart"],
)
def test_missing_slices_are_refused(tmp_path, kept):
    images = slices(count=60, step=2)
    with pytest.raises(UnfitInput, match=r"Series 1 cannot be used: slices are missing: there is a gap of \d+ mm"):
        build(series_of(tmp_path, [images[index] for index in kept]))


def test_a_hole_is_found_in_a_renumbered_series(tmp_path):
    series = series_of(tmp_path, slices(heights=[*range(20), *range(36, 60)], step=1))
    assert "gap of 17 mm where slices are 1 mm apart" in defect(series)


@pytest.mark.parametrize(("kind", "step", "bridged"), [(T2, 2, True), (T2, 3, False), (CT, 2, False)])
def test_one_lost_slice_is_bridged_only_in_a_thin_mr(tmp_path, kind, step, bridged):
    images = slices("T2", count=60, step=step, **kind)
    series = series_of(tmp_path, images[:20] + images[21:])
    assert (defect(series) is None, interpolated(series)) == (bridged, bridged)
    if bridged:
        assert numbers(build(series, "t2")) == list(range(1, 61))
        assert "1 lost slice is interpolated" in choose([series])[0].reason


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
@pytest.mark.parametrize("cut", [20, 2000, "at the pixels"])
def test_a_truncated_file_is_refused(tmp_path, syntax, cut):
    images = slices(voxels=NOISE)
    for image in images if syntax.is_compressed else ():
        image.compress(syntax)
    last = save(tmp_path, images)[-1]
    content = last.read_bytes()
    last.write_bytes(content[: content.index(b"\xe0\x7f\x10\0") if cut == "at the pixels" else -cut])
    with pytest.raises(UnfitInput, match="one of its files is truncated"):
        build(scan(tmp_path)[0])


@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_anywhere_never_gives_a_wrong_volume(tmp_path):
    middle = save(tmp_path, slices(count=7))[3]
    content = middle.read_bytes()
    for length in range(0, len(content), 7):
        middle.write_bytes(content[:length])
        assert all(defect(series) for series in scan(tmp_path)), length


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.MPEG2MPML])
def test_pixels_that_cannot_be_decoded_are_refused(tmp_path, syntax):
    images = slices(count=2)
    images[1].file_meta.TransferSyntaxUID = syntax
    images[1].PixelData = encapsulate([b"\xff\xd8" + bytes(range(200))])
    with pytest.raises(UnfitInput, match="image 2 cannot be read"):
        build(series_of(tmp_path, images))


@pytest.mark.filterwarnings("ignore:The end of the encapsulated")
@pytest.mark.parametrize("fragments", [1, 3])
def test_frames_of_a_lossless_jpeg_are_found_with_no_offset_table_and_a_cut_one_is_refused(tmp_path, fragments):
    image = enhanced(slices(voxels=NOISE))
    image.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    streams = [jpeg8_encode(plane.view(np.uint16), lossless=True, bitspersample=16) for plane in NOISE]
    image.PixelData = encapsulate(streams, fragments, has_bot=False)
    assert np.array_equal(voxels_of(build(series_of(tmp_path / "whole", [image]))), NOISE)
    image.PixelData = encapsulate([*streams[:-1], streams[-1][:2000]], fragments, has_bot=False)
    with pytest.raises(UnfitInput, match="pixels are damaged"):
        build(series_of(tmp_path / "cut", [image]))


def test_signed_values_in_an_unsigned_jpeg_2000_stream_keep_their_sign(tmp_path):
    images = slices(voxels=NOISE)
    for image, plane in zip(images, NOISE, strict=True):
        image.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
        stream = jpeg2k_encode(plane.view(np.uint16) & 0x1FFF, codecformat="j2k", bitspersample=13)
        image.PixelData = encapsulate([stream])
    assert np.array_equal(voxels_of(build(series_of(tmp_path, images))), NOISE)


def test_only_the_top_of_a_long_ct_is_read_if_asked(tmp_path):
    series = series_of(tmp_path, slices(count=80, **CT))
    series.files[0].unlink()
    assert numbers(build(series, "cta", top_only=True)) == [-1000] * 24 + list(range(25, 81))


def test_fault_of_the_machine_is_not_blamed_on_the_study(tmp_path):
    series = series_of(tmp_path, slices(count=3))
    series.files[1].unlink()
    series.files[1].symlink_to(series.files[1])
    with pytest.raises(OSError, match="symbolic links"):
        build(series)


def test_a_file_that_vanishes_after_the_scan_is_refused(tmp_path):
    series = series_of(tmp_path, slices(count=3))
    series.files[1].unlink()
    with pytest.raises(UnfitInput, match="its file is gone"):
        build(series)


@pytest.mark.parametrize(
    ("kind", "role", "cause"),
    [
        ({"count": 15}, "t1", "too little of the brain: 60 mm from top to bottom"),
        ({"count": 28, "orientation": CORONAL}, "t1", "112 mm from front to back"),
        ({"PixelSpacing": [10, 10]}, "t1", "80 mm from left to right"),
        ({"ImagesInAcquisition": 44}, "t1", "40 of the 44 images"),
        ({"count": 12, "step": 12}, "t1", "too thick"),
        ({"step": 5, **CT}, "cta", "too thick"),
    ],
)
def test_only_a_role_asks_for_a_whole_brain(tmp_path, kind, role, cause):
    series = series_of(tmp_path, slices(**kind))
    with pytest.raises(UnfitInput, match=cause):
        build(series, role)
    assert build(series).GetDepth() == series.images


def test_a_reformat_is_not_held_to_the_count_of_its_source(tmp_path):
    images = slices(ImagesInAcquisition=176, ImageType=["DERIVED", "SECONDARY", "REFORMATTED"])
    assert defect(series_of(tmp_path, images), "t1") is None


@pytest.mark.parametrize("multi_frame", [False, True])
def test_the_long_echo_of_a_dual_echo_series_is_the_t2(tmp_path, multi_frame):
    images = joined(slices("PD+T2", **T2 | {"EchoTime": 15}), slices("PD+T2", first=101, **T2))
    save(tmp_path, [enhanced(images)] if multi_frame else images)
    assert numbers(study_volumes(tmp_path)["t2"]) == list(range(101, 141))


def test_the_adc_is_taken_from_among_b_values(tmp_path):
    parts = [slices("DWI", first=1 + b, DiffusionBValue=b, ScanningSequence="EP") for b in (0, 1000)]
    maps = slices("DWI", first=2001, ImageType=["DERIVED", "PRIMARY", "ADC"], ScanningSequence="EP")
    save(tmp_path, joined(*parts, maps))
    assert {role: numbers(volume)[0] for role, volume in study_volumes(tmp_path).items()} == {"adc": 2001}


def test_the_magnitude_is_taken_rather_than_the_phase(tmp_path):
    images = joined(slices(ImageType=["ORIGINAL", "PRIMARY", "P"], **T1), slices(first=101, **T1))
    assert numbers(build(series_of(tmp_path, images), "t1"))[0] == 101


@pytest.mark.parametrize("label", ["TemporalPositionIdentifier", "AcquisitionNumber", None])
def test_phases_are_never_blended(tmp_path, label):
    phases = [slices(first=100 * phase + 1, **T1, **({label: phase} if label else {})) for phase in (1, 2)]
    series = series_of(tmp_path / "whole", joined(*phases))
    assert numbers(build(series, "t1")) == list(range(101, 141))
    assert numbers(build(series, "t1c")) == list(range(201, 241))
    holed = series_of(tmp_path / "holed", phases[0][:10] + phases[0][12:] + phases[1])
    assert "missing" in defect(holed, "t1")


def test_the_first_pass_of_a_multiphase_cta_is_taken_though_passes_share_no_position(tmp_path):
    arterial = slices(count=80, AcquisitionNumber=1, **CT)
    late = slices(heights=161.3 + 4 * np.arange(38), first=101, AcquisitionNumber=2, **CT)
    assert numbers(build(series_of(tmp_path, joined(arterial, late)), "cta")) == list(range(1, 81))


@pytest.mark.parametrize(
    ("kind", "heights"),
    [(T1, [range(0, 160, 8), range(4, 160, 8)]), (CT, [range(0, 84, 4), range(80, 160, 4)])],
    ids=["interleaved MR", "CT slabs that overlap"],
)
def test_acquisitions_that_make_one_volume_stay_together(tmp_path, kind, heights):
    parts = [slices(heights=part, first=1 + 20 * n, AcquisitionNumber=n, **kind) for n, part in enumerate(heights)]
    volume = build(series_of(tmp_path, joined(*parts)))
    assert (volume.GetDepth(), volume.GetSpacing()[2]) == (40, 4)


@pytest.mark.parametrize(
    ("other", "cause"), [({"PatientID": "P2"}, "2 different patient IDs"), ({"StudyInstanceUID": "1.2.3"}, "2 studies")]
)
def test_two_patients_or_studies_in_a_folder_are_never_blended(tmp_path, other, cause):
    save(tmp_path, slices(**T1) + slices(**T2, **other))
    with pytest.raises(InputError, match=cause):
        study_volumes(tmp_path)


def test_a_folder_without_dicom_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="holds no DICOM"):
        study_volumes(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        study_volumes(tmp_path / "absent")


@pytest.mark.parametrize("direction", [np.eye(3), np.diag([-1, -1, 1]), np.diag([-1, 1, 1])], ids=["LPS", "RAS", "RPS"])
def test_a_written_study_comes_back_with_its_roles_and_its_side(tmp_path, direction):
    volume = sitk.GetImageFromArray(marked(count=30).astype(np.float32) / 20000)
    volume.SetSpacing((6, 8, 4))
    volume.SetDirection(direction.ravel().tolist())
    write_study(tmp_path, dict.fromkeys(ROLES, volume), patient_name="王^小明")
    volumes = study_volumes(tmp_path)
    assert set(volumes) == set(ROLES)
    for built in volumes.values():
        assert bright_point(built) == pytest.approx(bright_point(volume))
        assert voxels_of(built).max() == pytest.approx(0.5)
    assert pydicom.dcmread(next(tmp_path.rglob("*.dcm"))).PatientName == "王^小明"


def test_written_studies_are_valid_dicom(tmp_path):
    write_study(tmp_path, dict.fromkeys(ROLES, sitk.GetImageFromArray(marked())), patient_name="王^小明")
    for role in ROLES:
        done = subprocess.run([program("dciodvfy"), tmp_path / role / "0001.dcm"], capture_output=True, text=True)
        assert "Image" in done.stderr
        assert "Error" not in done.stderr
