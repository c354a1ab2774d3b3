"""Image files of each kind that Pillow writes, and what it makes of them again."""

import base64
import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

from tests.reference import ROOT

_TURNED_BY_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
)


def photograph(name):
    """china or flower, which scikit-learn ships."""
    folder = ROOT / ".env/reference/lib/python3.11/site-packages/sklearn/datasets/images"
    return folder / f"{name}.jpg"


def pattern(width=53, height=37, seed=0):
    """Smooth in places and sharp in others, and unlike any turn of itself."""
    random = np.random.RandomState(seed)
    coarse = Image.fromarray(random.randint(0, 256, (5, 7, 3), np.uint8)).resize((width, height))
    return Image.fromarray(np.array(coarse) ^ (random.rand(height, width, 1) < 0.1) * np.uint8(255))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def as_text(file):
    return base64.b64encode(file).decode()


def loaded(file):
    """As transformers' pipelines do it."""
    return ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")


def png_of(width, height, depth, colour_type, rows, interlaced=0):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = struct.pack(">2I5B", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


def _deep(image, colour_type):
    values = (np.array(image).astype(np.uint16) * 251 + 99).astype(">u2")
    return png_of(*image.size, 16, colour_type, [row.tobytes() for row in values])


def _interlaced(image):
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [
        row.tobytes()
        for y, x, down, across in passes
        for row in np.array(image)[y::down, x::across]
    ]
    return png_of(*image.size, 8, 2, rows, interlaced=1)


def _turned(image, kind, orientation, order="<"):
    exif = Image.Exif()
    exif.endian = order
    exif[0x10F], exif[0x112] = "a camera", orientation
    return encoded(image, kind, exif=exif)


def kinds_of(image):
    """By name, the bytes of a file of each kind."""
    clear = image.copy()
    clear.putalpha(image.convert("L").point(lambda value: 0 if value < 90 else value))
    inks = Image.merge("CMYK", (*image.split(), image.convert("L").point(lambda value: value // 2)))
    return {
        "JPEG": encoded(image, "JPEG"),
        "JPEG 4:4:4": encoded(image, "JPEG", subsampling=0, quality=95),
        "progressive JPEG": encoded(image, "JPEG", progressive=True),
        "grey JPEG": encoded(image.convert("L"), "JPEG"),
        "CMYK JPEG": encoded(inks, "JPEG"),
        "JPEG with bytes after it": encoded(image, "JPEG") + b"a film",
        "JPEG turned by XMP": encoded(image, "JPEG", xmp=_TURNED_BY_XMP),
        **{f"JPEG of orientation {each}": _turned(image, "JPEG", each) for each in range(10)},
        "JPEG with big-endian EXIF": _turned(image, "JPEG", 8, ">"),
        "PNG": encoded(image),
        "interlaced PNG": _interlaced(image),
        "turned PNG": _turned(image, "PNG", 6),
        "transparent PNG": encoded(clear),
        "grey PNG": encoded(image.convert("L")),
        "transparent grey PNG": encoded(clear.convert("LA")),
        "PNG of one bit": encoded(image.convert("1")),
        "palette PNG": encoded(image.quantize(200)),
        "transparent palette PNG": encoded(image.quantize(16), transparency=3, bits=4),
        "16-bit PNG": _deep(image, 2),
        "transparent 16-bit PNG": _deep(clear, 6),
        "transparent grey 16-bit PNG": _deep(clear.convert("LA"), 4),
        "grey 16-bit PNG": encoded(
            Image.fromarray(np.array(image.convert("L")).astype(np.uint16) * 2)
        ),
        "WebP": encoded(image, "WEBP"),
        "lossless WebP": encoded(image, "WEBP", lossless=True),
        "transparent WebP": encoded(clear, "WEBP"),
        "turned WebP": _turned(image, "WEBP", 5),
        "animated WebP": encoded(
            image, "WEBP", save_all=True, append_images=[ImageOps.invert(image)]
        ),
    }
