"""Pictures with writing, drawn over photographs: cards, memes, screenshots and signs."""

from textwrap import fill

from PIL import Image, ImageDraw, ImageFont

SIZE = (1152, 864)


def _write(image: Image.Image, text: str, at: tuple[int, int], size: int, **style: object) -> None:
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).multiline_text(at, text, font=font, spacing=size // 2, **style)  # type: ignore[arg-type]


def card(photo: Image.Image, text: str) -> Image.Image:
    image = Image.new("RGB", SIZE, photo.resize((1, 1)).point(lambda v: v // 2).getpixel((0, 0)))
    _write(image, fill(text, 26), (90, 140), 72, fill="white")
    return image


def meme(photo: Image.Image, text: str) -> Image.Image:
    image = photo.resize(SIZE)
    _write(image, fill(text.upper(), 22), (60, 30), 76, stroke_width=5, stroke_fill="black")
    return image


def screenshot(photo: Image.Image, text: str) -> Image.Image:
    image = Image.new("RGB", SIZE, "white")
    image.paste(photo.resize((80, 80)), (20, 20))
    _write(image, fill(text, 76), (120, 30), 26, fill="black")
    return image


def sign(photo: Image.Image, text: str, size: int = 22) -> Image.Image:
    """One line, 2.5% of the picture's height."""
    image, (x, y) = photo.resize(SIZE), (100 + 53 * len(text) % 600, 100 + 97 * len(text) % 600)
    width = ImageFont.load_default(size).getlength(text)
    ImageDraw.Draw(image).rectangle((x - 8, y - 4, x + width + 8, y + 1.4 * size), "#14532d")
    _write(image, text, (x, y), size, fill="white")
    return image
