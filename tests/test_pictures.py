import io
import struct
import zipfile
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from itmsc import InputError, limits
from itmsc.data.images import ImageSource
from itmsc.inputs.pictures import MOSAIC_TILES, display_picture, model_pixels
from tests.miniature import ASSETS, picture_bytes

CAT = Image.open(ASSETS / "cat.jpg").convert("RGB")
GREY = CAT.convert("L")


def distance(picture, expected):
    return np.abs(model_pixels(picture).astype(int) - model_pixels(expected)).mean()


def encoded(image, kind, **options):
    """The product's HEIF library only decodes."""
    if kind != "HEIF":
        return picture_bytes(image, kind, **options)
    content = io.BytesIO()
    pillow_heif.from_pillow(image).save(content, **options)
    return content.getvalue()


def turned(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(CAT, kind, exif=exif.tobytes())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF"])
def test_every_format_reads_the_same_whatever_its_extension(kind, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(encoded(CAT, kind))
    assert distance(tmp_path / "photo.jpg", CAT) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(kind, orientation):
    upright = CAT.copy()
    upright.getexif()[0x0112] = orientation
    assert distance(turned(kind, orientation), ImageOps.exif_transpose(upright)) < 4


@pytest.mark.filterwarnings("ignore")
@given(st.binary(max_size=40))
def test_malformed_exif_is_ignored(junk):
    assert distance(picture_bytes(CAT, "JPEG", exif=b"Exif\0\0MM\0*" + junk), CAT) < 4


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (CAT.convert("CMYK"), "JPEG", CAT),
        (CAT.quantize(), "PNG", CAT),
        (GREY, "JPEG", GREY),
        (Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY).astype(np.float32) / 255), "TIFF", GREY),
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", Image.new("RGB", (9, 9), "white")),
        (Image.new("LA", (9, 9), (0, 0)), "PNG", Image.new("RGB", (9, 9), "white")),
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "GIF", Image.new("RGB", (9, 9), "white")),
        (Image.new("RGB", (1, 1), "red"), "PNG", Image.new("RGB", (9, 9), "red")),
    ],
)
def test_every_colour_mode_reads_as_it_looks(image, kind, expected):
    assert distance(picture_bytes(image, kind), expected) < 4


def test_an_animation_gives_its_first_frame():
    later = [Image.new("RGB", CAT.size)]
    assert distance(picture_bytes(CAT, "GIF", save_all=True, append_images=later), CAT) < 4


def test_a_panorama_keeps_its_shape_on_display():
    assert display_picture(Image.new("RGB", (12_000, 600)), 1000).size == (1000, 50)


def png_claiming(side):
    content = picture_bytes(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (b"just words", "not an image"),
        (b"", "not an image"),
        (picture_bytes(CAT, "JPEG")[:3000], "truncated"),
        (picture_bytes(CAT, "PNG")[:3000], "truncated"),
        (png_claiming(12_000), "megapixels"),
        (png_claiming(100_000), "megapixels"),
        ("no/such/file.jpg", "No such file"),
        (3, "must be a path, bytes"),
    ],
    ids=range(8),
)
def test_a_bad_picture_names_its_cause(picture, cause):
    with pytest.raises(InputError, match=cause):
        model_pixels(picture)


@pytest.fixture(params=["folder", "zip"])
def image_source(request, tmp_path):
    files = {"pics/Cafe\u0301.JPG": b"1", "a/x.jpg": b"2", "b/x.jpg": b"3"}
    (tmp_path / "secret.jpg").write_bytes(b"4")
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "folder")
    return ImageSource(tmp_path / request.param)


def test_an_album_finds_names_as_people_write_them(image_source):
    assert (
        image_source.read("café.jpg") == image_source.read("C:\\Users\\me\\pics\\Café.jpg") == b"1"
    )
    assert image_source.read("b\\x.jpg") == b"3"
    with pytest.raises(InputError, match="could mean"):
        image_source.read("x.jpg")


def test_a_confined_album_reaches_nothing_outside(image_source, tmp_path):
    for name in (
        "../secret.jpg",
        str(tmp_path / "secret.jpg"),
        "http://localhost/x.jpg",
        "c/x.jpg",
    ):
        with pytest.raises(InputError):
            image_source.read(name)


def test_a_zip_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jpg", bytes(5000))
    with pytest.raises(InputError, match="unpacks to more"):
        ImageSource(tmp_path / "big.zip")


@pytest.mark.parametrize(
    "form",
    [np.asarray, lambda image: np.asarray(image) / 255, lambda i: io.BytesIO(picture_bytes(i))],
)
def test_arrays_and_open_files_read_as_the_picture_does(form):
    picture = form(CAT)
    assert distance(picture, CAT) == distance(picture, CAT) == 0


@pytest.mark.parametrize(
    "odd", [np.zeros((3, 9, 9)), np.full((9, 9), 2.5), np.full((9, 9), -1), io.StringIO("x"), 7]
)
def test_what_is_no_picture_is_refused(odd):
    with pytest.raises(InputError, match="array|rb"):
        model_pixels(odd)


@given(st.lists(st.tuples(st.integers(1, 900), st.integers(1, 900)), min_size=1, max_size=4))
def test_each_picture_of_a_mosaic_fills_its_own_tile(sizes):
    greys = [40 + 50 * number for number in range(len(sizes))]
    pictures = [Image.new("L", size, grey) for size, grey in zip(sizes, greys, strict=True)]
    pixels = model_pixels(pictures)
    for grey, (x0, y0, x1, y1) in zip(greys, MOSAIC_TILES[len(sizes)], strict=True):
        rows, columns = (slice(int(224 * a) + 6, int(224 * b) - 6) for a, b in ((y0, y1), (x0, x1)))
        assert (pixels[rows, columns] == grey).all()


def test_a_mosaic_names_its_limit_and_its_bad_picture():
    with pytest.raises(InputError, match="1 to 4 pictures, not 5"):
        model_pixels([CAT] * 5)
    with pytest.raises(InputError, match="Picture 2 of 2: The file is not an image"):
        model_pixels([CAT, b"junk"])
