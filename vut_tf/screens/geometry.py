"""Boxes, and the node that a box means."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from vut_tf.errors import InputError
from vut_tf.screens.screen import Box, Screen

# A node often shares its box with its parent; from this overlap up, either is the right answer.
SAME_BOX_IOU = 0.9


def iou(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union; 0 for boxes that share no area."""
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    if width <= 0 or height <= 0:
        return 0.0
    shared = width * height
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def clip(screen: Screen, box: object) -> Box:
    """The part of a user's box that lies on the screen. Raises InputError if there is none."""
    if not (isinstance(box, list | tuple) and len(box) == 4 and all(map(_is_number, box))):
        raise InputError(f"the target is not [left, top, right, bottom]: {box!r:.80}")
    left, top, right, bottom = box
    if right <= left or bottom <= top:
        raise InputError(f"the target has no area: {list(box)} as [left, top, right, bottom]")
    if right <= 0 or bottom <= 0 or left >= screen.width or top >= screen.height:
        raise InputError(
            f"the target is off the screen: {list(box)} on {screen.width} x {screen.height} pixels"
        )
    return (max(left, 0), max(top, 0), min(right, screen.width), min(bottom, screen.height))


def node_at(screen: Screen, box: object) -> int:
    """The index of the node that overlaps a box best; on a tie, the deepest."""
    target = clip(screen, box)
    fits = [(iou(node.box, target), node.depth) for node in screen.nodes]
    best = max(fits, default=(0.0, 0))
    if not best[0]:
        raise InputError(f"the target overlaps no visible node: {box}")
    return fits.index(best)


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and abs(value) < math.inf
