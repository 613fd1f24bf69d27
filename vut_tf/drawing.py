"""Answers drawn on their screens."""

import io
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image, ImageColor, ImageDraw, ImageFont

from vut_tf.screens import TYPES, Box, Screen
from vut_tf.tasks import TASKS

_PAPER, _EDGE, _INK, _FAINT, _ACCENT = "#14171f", "#465066", "#ffffff", "#a9b1c3", "#ffc933"
_MIN_WIDTH = 360  # lengths below are for a screen this wide, and grow with it
_MARGIN = 16


def open_picture(screen: Screen) -> Image.Image:
    return Image.open(io.BytesIO(screen.image)).convert("RGB")


def draw_answer(
    screen: Screen,
    task: str,
    result: Mapping[str, Any],
    target: Box | None = None,
    command: str = "",
) -> Image.Image:
    """The screen with the boxes that matter outlined, above the question and its answer."""
    picture = open_picture(screen)
    unit = max(min(picture.size) / _MIN_WIDTH, 1)
    question = TASKS[task].questions[0]
    match TASKS[task].answer:
        case "objects":
            count = len(result["objects"])
            question, answer = "What is on the screen?", f"{count} element{'s' * (count != 1)}"
            # Widest first, so that a container's tag never hides that of what it holds.
            for found in sorted(result["objects"], key=lambda one: one["box"][0] - one["box"][2]):
                hue = TYPES.index(found["type"]) * 137 % 360  # neighbours in the list lie far apart
                _outline(picture, found["box"], f"hsl({hue}, 95%, 62%)", unit * 0.7, found["type"])
        case "node":
            question, answer = f'"{command}"', f"this element ({result['score']:.0%})"
            _spotlight(picture, result["box"], unit)
            for place, other in enumerate(result.get("candidates", [])[1:], start=2):
                _outline(picture, other["box"], _FAINT, unit * 0.7, str(place))
        case "yes_no":
            says_yes = result[task]
            sureness = result["probability"] if says_yes else 1 - result["probability"]
            answer = f"{'yes' if says_yes else 'no'} ({sureness:.0%})"
        case "text":
            answer = result["text"]
    if target is not None:
        _spotlight(picture, target, unit)
    lines = [(task.upper(), 17, _ACCENT), (question, 18, _FAINT), (answer, 26, _INK)]
    return _with_legend(picture, lines, unit)


def is_drawn_answer(png: bytes) -> bool:
    """Knows one of these pictures by its first pixel, which needs only its file's first bytes."""
    try:
        first_row = zlib.decompressobj().decompress(png.partition(b"IDAT")[2], 4)
    except zlib.error:
        return False
    return tuple(first_row[1:]) == ImageColor.getrgb(_PAPER)


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    size = sum(picture.width for picture in pictures), max(picture.height for picture in pictures)
    sheet, left = Image.new("RGB", size, _PAPER), 0
    for picture in pictures:
        sheet.paste(picture, (left, 0))
        left += picture.width
    return sheet


def _spotlight(picture: Image.Image, box: Sequence[float], unit: float) -> None:
    shade = Image.new("L", picture.size, 64)
    ImageDraw.Draw(shade).rectangle(_corners(box), 0)
    picture.paste(ImageColor.getrgb(_PAPER), mask=shade)
    _outline(picture, box, _ACCENT, unit)


def _outline(
    picture: Image.Image, box: Sequence[float], colour: str, unit: float, tag: str = ""
) -> None:
    pen = ImageDraw.Draw(picture)
    left, top, right, bottom = _corners(box)
    pen.rectangle((left, top, right, bottom), outline=colour, width=round(3 * unit))
    if tag:
        font = ImageFont.load_default(13 * unit)
        width, height = font.getlength(tag) + 6 * unit, 15 * unit
        left, top = min(left, picture.width - width), max(top - height, 0)
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left + width / 2, top + height / 2), tag, _PAPER, font, "mm")


def _corners(box: Sequence[float]) -> tuple[float, float, float, float]:
    """Pillow counts a box's last row and column in, and refuses an inverted one."""
    left, top, right, bottom = box
    return left, top, max(right - 1, left), max(bottom - 1, top)


def _with_legend(
    picture: Image.Image, paragraphs: Sequence[tuple[str, int, str]], unit: float
) -> Image.Image:
    width, margin = max(picture.width, _MIN_WIDTH), round(_MARGIN * unit)
    lines = [
        (line, size * unit, colour)
        for text, size, colour in paragraphs
        # A letter is about half as wide as it is high.
        for line in textwrap.wrap(text, int(width / (0.52 * size * unit)), max_lines=3)
    ]
    legend_height = round(sum(1.45 * size for _, size, _ in lines))
    page = Image.new(
        "RGB", (width + 2 * margin, picture.height + legend_height + 3 * margin), _PAPER
    )
    page.paste(picture, (margin, margin))
    pen, top = ImageDraw.Draw(page), picture.height + 2.0 * margin
    pen.rectangle(
        (margin - 1, margin - 1, margin + picture.width, margin + picture.height), None, _EDGE
    )
    for line, size, colour in lines:
        pen.text((margin, top), line, colour, ImageFont.load_default(size))
        top += 1.45 * size
    return page
