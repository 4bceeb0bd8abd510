"""From a picture to the detector's input, and from its output to a picture with boxes."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_BOX_COLOURS = ("#d6336c", "#1c64d1", "#0b7f5b")  # One for each class.
_OVERLAY_SIDE = 2400  # Pillow draws no smooth edges, so boxes are drawn large and then reduced.


def load(path: Path) -> Image.Image:
    """Reads a picture as upright RGB, with white behind whatever is transparent."""
    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def to_input(picture: Image.Image, size: int) -> np.ndarray:
    """Scales the longer side to `size`, and repeats the right or bottom edge to fill a square.

    Returns float32 [1, size, size, 3] in [-1, 1]. Boxes come out in fractions of the longer side.
    """
    width, height = (max(1, round(side * size / max(picture.size))) for side in picture.size)
    pixels = np.asarray(picture.resize((width, height), Image.BOX), np.float32)
    pixels = np.pad(pixels, ((0, size - height), (0, size - width), (0, 0)), mode="edge")
    return pixels[None] / 127.5 - 1


def annotate(picture: Image.Image, detections: np.ndarray, names: Sequence[str]) -> Image.Image:
    """A copy of the picture with a labelled box for each row of (class, score, box)."""
    scale = max(1, _OVERLAY_SIDE // max(picture.size))
    overlay = Image.new("RGBA", (picture.width * scale, picture.height * scale))
    draw = ImageDraw.Draw(overlay)
    side = max(overlay.size)
    line = side // 256
    font = ImageFont.load_default(6 * line)
    boxes = (side * detections[:, 2:]).round().astype(int).tolist()
    colours = [_BOX_COLOURS[int(label)] for label in detections[:, 0]]

    for box, colour in zip(boxes, colours):
        draw.rounded_rectangle(box, 2 * line, outline=colour, width=line)
    # Labels come last, so that no box crosses one.
    for (label, score), box, colour in zip(detections[:, :2], boxes, colours):
        text = f"{names[int(label)]} {score:.0%}"
        width, height = round(font.getlength(text)) + 4 * line, 9 * line
        left = max(0, min(box[0], overlay.width - width))
        top = max(0, box[1] - height + line)
        draw.rounded_rectangle((left, top, left + width, top + height), 2 * line, fill=colour)
        draw.text((left + width / 2, top + height / 2), text, "white", font, anchor="mm")

    overlay = overlay.reduce(scale)
    return Image.composite(overlay.convert("RGB"), picture, overlay)
