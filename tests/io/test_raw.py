import io
import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from fusekit.io.formats.raw import raw_tags
from fusekit.io.images import read_header, read_picture
from fusekit.io.metadata import camera_tags, exif_of, parsed_exif
from fusekit.io.series import open_among

XYZ_TO_SRGB = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]


def dng(path, neutral=(10, 10, 10), shape=(48, 64)):
    """A sensor at 18% of its range. `neutral` is what the camera took for grey, in tenths."""
    tags = [
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Base.Make, "s", 0, "Maker"),
        (Base.Orientation, "H", 1, 6),
        (Base.CFARepeatPatternDim, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (Base.WhiteLevel, "H", 1, 4000),
        (Base.ColorMatrix1, "2i", 9, [n for value in XYZ_TO_SRGB for n in (value, 10000)]),
        (Base.AsShotNeutral, "2I", 3, [n for value in neutral for n in (value, 10)]),
    ]
    tifffile.imwrite(path, np.full(shape, 720, np.uint16), photometric="cfa", extratags=tags)
    return path


@pytest.mark.parametrize("name", ["a.dng", "a.tif"])
def test_raw_is_developed_to_srgb(tmp_path, name):
    picture = read_picture(dng(tmp_path / name))
    assert (picture.pixels.shape[:2], picture.pixels.dtype) == ((64, 48), np.uint16)
    assert (picture.white, read_header(tmp_path / name).shape) == (65535, (64, 48))
    assert_allclose(picture.pixels / 65535, 0.461, atol=0.005)
    assert exif_of(picture.metadata)[Base.Make] == b"Maker"


def test_the_frames_of_a_stack_get_one_white_balance(tmp_path):
    reference, frame = dng(tmp_path / "0.dng", (5, 10, 7)), dng(tmp_path / "1.dng", (6, 10, 5))
    wanted = read_picture(reference).pixels
    assert abs(read_picture(frame).pixels.astype(int) - wanted).max() > 3000
    assert_array_equal(open_among(frame, reference).read(0, 0, 0).pixels, wanted)
    other_camera = dng(tmp_path / "2.dng", (5, 10, 7), shape=(48, 48))
    assert_array_equal(read_picture(frame, like=other_camera).pixels, read_picture(frame).pixels)


MAIN = {Base.Make: "Maker", Base.Model: "One"}
SHOOTING, POSITION = {Base.ExposureTime: IFDRational(1, 125)}, {GPS.GPSLatitudeRef: "N"}


def block(tags):
    exif = Image.Exif()
    exif.endian = "<"
    exif.update(tags)
    return exif.tobytes().removeprefix(b"Exif\0\0")


WHOLE = block({**MAIN, IFD.Exif: SHOOTING, IFD.GPSInfo: POSITION})
PREVIEW = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(WHOLE) + 8) + b"Exif\0\0" + WHOLE
BOXES = {b"CMT1": block(MAIN), b"CMT2": block(SHOOTING), b"CMT4": block(POSITION)}
LAYOUTS = {
    "ORF": b"IIRO" + WHOLE[4:],
    "RW2": b"IIU\0" + block(MAIN)[4:] + PREVIEW,
    "RAF": b"FUJIFILMCCD-RAW ".ljust(148, b"\0") + PREVIEW,
    "CR3": b"\0\0\0\x0cftypcrx "
    + b"".join(struct.pack(">I", len(body) + 8) + name + body for name, body in BOXES.items()),
}


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_tags_of_makers_who_use_no_plain_tiff(kind):
    tags = parsed_exif(camera_tags(raw_tags(io.BytesIO(LAYOUTS[kind]))))
    assert (tags[Base.Make], tags[Base.Model]) == ("Maker", "One")
    assert (tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo)) == (SHOOTING, POSITION)
