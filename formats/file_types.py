"""Judges a file by its content. Its name and the type that its sender claims count for nothing."""

import io
import re
from dataclasses import dataclass

import charset_normalizer
import filetype

THUMBNAIL_PIXELS = 320
MOST_PIXELS = 30_000_000  # To decode for a thumbnail. A JPEG is decoded at a fraction of its size.
IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "TIFF", "BMP")
SHOWN_BY_BROWSERS = {"image/jpeg", "image/png", "image/gif", "image/webp", "image/avif"}
EXTENSIONS = {
    "image/jpeg": (".jpg", ".jpeg"),
    "image/png": (".png",),
    "image/gif": (".gif",),
    "image/webp": (".webp",),
    "image/avif": (".avif",),
    "image/tiff": (".tif", ".tiff"),
    "image/bmp": (".bmp",),
    "image/heic": (".heic", ".heif"),
    "application/pdf": (".pdf",),
    "text/plain": (".txt", ".log", ".md"),
}
CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a]")
MARKUP = re.compile(r"\s*<(\?xml|!doctype|!--|html|head|body|svg|script|iframe)", re.IGNORECASE)


@dataclass(frozen=True)
class Judged:
    content_type: str
    thumbnail: bytes | None = None


def _as_image(content: bytes) -> Judged | None:
    from PIL import Image, ImageOps  # Most processes never see a file.

    try:
        image = Image.open(io.BytesIO(content), formats=IMAGE_FORMATS)
    except Exception:  # Pillow raises whichever exception its plugin meets.
        return None
    content_type = "image/jpeg" if image.format == "MPO" else Image.MIME[image.format or ""]
    try:
        image.draft("RGB", (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        if image.width * image.height > MOST_PIXELS:
            return Judged(content_type)
        image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        ImageOps.exif_transpose(image).convert("RGBA").save(small := io.BytesIO(), "WEBP")
    except Exception:  # A photo that was cut short is still evidence.
        return Judged(content_type)
    return Judged(content_type, small.getvalue())


def judged(content: bytes) -> Judged | None:
    """None unless it is an image, a PDF or plain text."""
    if image := _as_image(content):
        return image
    if (content_type := filetype.guess_mime(content)) in ("application/pdf", "image/heic"):
        return Judged(content_type)
    text = str(charset_normalizer.from_bytes(content).best() or "")
    return Judged("text/plain") if text.strip() and not (CONTROLS.search(text) or MARKUP.match(text)) else None


def with_true_extension(name: str, content_type: str) -> str:
    """A download is opened by its name, so text that is called page.html would run as a page."""
    extensions = EXTENSIONS[content_type]
    return name if name.lower().endswith(extensions) else name + extensions[0]
