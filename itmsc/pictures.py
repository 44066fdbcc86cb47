"""The one picture preparation, shared by training, serving and figures."""

import io
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from itmsc import limits
from itmsc.errors import InputError

pillow_heif.register_heif_opener()

SIDE = 224
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")

Picture = str | os.PathLike[str] | bytes | Image.Image
Pixels = NDArray[np.uint8]

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_MANY_PIXELS = f"The picture is over the limit of {limits.PICTURE_PIXELS // 10**6} megapixels."


def check_size(size: int) -> None:
    if size > limits.PICTURE_BYTES:
        raise InputError(f"The picture is over the limit of {limits.PICTURE_BYTES // 2**20} MB.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the picture “{path}”: {error.strerror}.") from error


def read_file(picture: Picture) -> bytes | Image.Image:
    """A path's bytes. Bytes and PIL images pass through."""
    if isinstance(picture, bytes | Image.Image):
        return picture
    if not isinstance(picture, str | os.PathLike):
        raise InputError(f"The picture must be a path or PIL image, not {type(picture).__name__}.")
    return read_bytes(Path(picture))


def open_picture(picture: Picture, side: int) -> Image.Image:
    """The first frame, upright, as RGB on white. A large JPEG is decoded nearer to `side` px."""
    source = read_file(picture)
    try:
        if isinstance(source, bytes):
            image: Image.Image = Image.open(io.BytesIO(source), formats=FORMATS)
        else:
            image = source
        if image.width * image.height > limits.PICTURE_PIXELS:
            raise Image.DecompressionBombError
        if image is not source:
            image.draft(None, (side, side))
        image.load()
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "The file is not an image. Use JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"The picture is truncated or damaged ({str(error).strip()}).") from error
    if not image.width or not image.height:
        raise InputError("The picture has no pixels.")
    turn = None
    with suppress(Exception):  # Pillow raises many types for malformed EXIF; none harms the pixels.
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = _on_white(image)
    return image if turn is None else image.transpose(turn)


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
        white = next((white for white in whites if values.max() <= white), values.max())
        image = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    layer = image.convert("RGBA")
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(layer, mask=layer)
    return canvas


def model_pixels(picture: Picture) -> Pixels:
    """(224, 224, 3): the whole picture, stretched and never cropped, so the grid covers it all."""
    image = open_picture(picture, SIDE)
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3))


def display_picture(picture: Picture, side: int = 1024) -> Image.Image:
    """The whole picture in its own shape, at most `side` px long, without its metadata."""
    image = open_picture(picture, side // 2).copy()
    image.thumbnail((side, side))
    image.info.clear()
    return image
