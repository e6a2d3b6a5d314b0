"""A SEG read back with pydicom alone, against the images that it refers to."""

import numpy as np
import pydicom


def marked_pixels(seg, folder):
    """For each frame: the source's pixels, the frame's mask, and their position."""
    sources = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, folder.glob("*.dcm"))}
    for group, mask in zip(seg.PerFrameFunctionalGroupsSequence, np.atleast_3d(seg.pixel_array.T).T, strict=True):
        [reference] = group.DerivationImageSequence[0].SourceImageSequence
        image = sources[reference.ReferencedSOPInstanceUID]
        pixels, place = image.pixel_array, image
        assert reference.ReferencedSOPClassUID == image.SOPClassUID
        assert image.SeriesInstanceUID == seg.ReferencedSeriesSequence[0].SeriesInstanceUID
        assert image.get("FrameOfReferenceUID", seg.FrameOfReferenceUID) == seg.FrameOfReferenceUID
        if number := reference.get("ReferencedFrameNumber"):
            pixels = pixels[number - 1]
            place = image.PerFrameFunctionalGroupsSequence[number - 1].PlanePositionSequence[0]
        assert np.allclose(place.ImagePositionPatient, group.PlanePositionSequence[0].ImagePositionPatient, atol=1e-3)
        yield pixels, mask > 0, np.array(place.ImagePositionPatient, float)


def points_of(seg, folder):
    """The marked pixels in patient coordinates."""
    shared = seg.SharedFunctionalGroupsSequence[0]
    axes = np.array(shared.PlaneOrientationSequence[0].ImageOrientationPatient, float).reshape(2, 3)[::-1]
    spacing = np.array(shared.PixelMeasuresSequence[0].PixelSpacing, float)
    return np.concatenate([at + np.argwhere(mask) * spacing @ axes for _, mask, at in marked_pixels(seg, folder)])
