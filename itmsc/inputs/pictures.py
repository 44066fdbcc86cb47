"""The one picture preparation, shared by training, serving and figures."""

import hashlib
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean
from typing import Any, BinaryIO

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from itmsc import limits
from itmsc.errors import InputError
from itmsc.inputs.boxes import WHOLE_PICTURE, Box

pi_heif.register_heif_opener()

SIDE = 224
THUMBNAIL_SIDE = 512
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
# Where each of a post's pictures lies in their mosaic, by how many there are.
MOSAIC_TILES: dict[int, tuple[Box, ...]] = {
    1: (WHOLE_PICTURE,),
    2: ((0, 0, 0.5, 1), (0.5, 0, 1, 1)),
    3: ((0, 0, 0.5, 1), (0.5, 0, 1, 0.5), (0.5, 0.5, 1, 1)),
    4: ((0, 0, 0.5, 0.5), (0.5, 0, 1, 0.5), (0, 0.5, 0.5, 1), (0.5, 0.5, 1, 1)),
}

_TOO_MANY_PIXELS = f"The picture is over the limit of {limits.PICTURE_PIXELS // 10**6} megapixels."


@dataclass(frozen=True)
class PictureFiles:
    """A post's pictures, read but not yet decoded."""

    parts: tuple[bytes | Image.Image, ...]

    @cached_property
    def key(self) -> bytes:
        """The same for the same content."""
        contents = (part if isinstance(part, bytes) else _content(part) for part in self.parts)
        return b"".join(hashlib.sha256(content).digest() for content in contents)


OnePicture = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | BinaryIO
Picture = OnePicture | Sequence[OnePicture] | PictureFiles
Pixels = NDArray[np.uint8]


def check_size(size: int) -> None:
    if size > limits.PICTURE_BYTES:
        raise InputError(f"The picture is over the limit of {limits.PICTURE_BYTES // 2**20} MB.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the picture “{path}”: {error.strerror}.") from error


def _content(image: Image.Image) -> bytes:
    upright = _decode(image, SIDE)
    return repr(upright.size).encode() + upright.tobytes()


def _from_array(array: NDArray[Any]) -> Image.Image:
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    fractions = array.dtype.kind in "fb"
    numeric = shaped and array.size and array.dtype.kind in "fbiu"
    if not numeric or not 0 <= array.min() <= array.max() <= (1 if fractions else 255):
        raise InputError(
            "An array must be height × width, with 3 (RGB) or 4 (RGBA) channels last if any, and "
            "hold whole numbers from 0 to 255 or floats from 0 to 1."
        )
    if array.shape[0] * array.shape[1] > limits.PICTURE_PIXELS:
        raise InputError(_TOO_MANY_PIXELS)
    values = ((array * 255.0).round() if fractions else array).astype(np.uint8, copy=False)
    return Image.fromarray(values[..., 0] if values.shape[2:] == (1,) else values)


def _from_open_file(file: Any) -> bytes:
    try:
        if file.seekable():  # so that one open file can be analysed and then drawn
            file.seek(0)
        content = file.read(limits.PICTURE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the picture's file ({error}). Open it as “rb”.") from error
    if not isinstance(content, bytes):
        raise InputError("The picture's file is open as text. Open it as “rb”.")
    check_size(len(content))
    return content


def _read_one(picture: object) -> bytes | Image.Image:
    if isinstance(picture, bytes | Image.Image):
        return picture
    if isinstance(picture, str | os.PathLike):
        return read_bytes(Path(picture))
    if isinstance(picture, np.ndarray):
        return _from_array(picture)
    if hasattr(picture, "read") and hasattr(picture, "seekable"):
        return _from_open_file(picture)
    raise InputError(
        "A picture must be a path, bytes, a PIL image, an array or an open file, "
        f"not {type(picture).__name__}."
    )


def read_picture(picture: Picture) -> PictureFiles:
    """One picture, or a list of a post's pictures."""
    if isinstance(picture, PictureFiles):
        return picture
    parts = picture if isinstance(picture, list | tuple) else [picture]
    if not 0 < len(parts) <= limits.PICTURES:
        raise InputError(f"A post holds 1 to {limits.PICTURES} pictures, not {len(parts)}.")
    return PictureFiles(tuple(map(_read_one, parts)))


def open_picture(picture: Picture, side: int) -> Image.Image:
    """One upright RGB picture, or the mosaic of several. It may be scaled down toward `side` px."""
    parts = read_picture(picture).parts
    if len(parts) == 1:
        return _decode(parts[0], side)
    tiles, images = MOSAIC_TILES[len(parts)], []
    for number, part in enumerate(parts, 1):
        try:
            image = _decode(part, side)
        except InputError as error:
            raise InputError(f"Picture {number} of {len(parts)}: {error}") from error
        image.thumbnail((2 * side, 2 * side))
        images.append(image)
    # The shape that stretches the pictures least.
    aspect = geometric_mean(
        image.width / image.height * (y1 - y0) / (x1 - x0)
        for image, (x0, y0, x1, y1) in zip(images, tiles, strict=True)
    )
    aspect = min(max(aspect, 1 / 4), 4)
    width, height = round(2 * side * min(aspect, 1)), round(2 * side / max(aspect, 1))
    mosaic = Image.new("RGB", (width, height))
    for image, (x0, y0, x1, y1) in zip(images, tiles, strict=True):
        left, top = round(x0 * width), round(y0 * height)
        size = round(x1 * width) - left, round(y1 * height) - top
        mosaic.paste(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3), (left, top))
    return mosaic


def _decode(source: bytes | Image.Image, side: int) -> Image.Image:
    """The first frame, upright, as RGB on white. A large JPEG is decoded nearer to `side` px."""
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
    image = image.copy() if image is source else image
    with suppress(Exception):  # Pillow raises many types for malformed EXIF; none harms the pixels.
        ImageOps.exif_transpose(image, in_place=True)
    return _on_white(image)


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


def _stretched(image: Image.Image) -> Pixels:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3))


def model_pixels(picture: Picture) -> Pixels:
    """(224, 224, 3): the whole picture, stretched and never cropped, so the grid covers it all."""
    return _stretched(open_picture(picture, SIDE))


def pixels_and_thumbnail(picture: Picture) -> tuple[Pixels, bytes]:
    """From one decoding: the model's pixels, and a small JPEG without the picture's metadata."""
    image, jpeg = open_picture(picture, SIDE), io.BytesIO()
    small = image.reduce(-(-max(image.size) // THUMBNAIL_SIDE))
    small.info.clear()
    small.save(jpeg, "JPEG", quality=85)
    return _stretched(image), jpeg.getvalue()


def display_picture(picture: Picture, side: int = 1024) -> Image.Image:
    """The whole picture in its own shape, at most `side` px long, without its metadata."""
    image = open_picture(picture, side // 2)
    image.thumbnail((side, side))
    image.info.clear()
    return image
