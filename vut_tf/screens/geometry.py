"""Boxes, and the node that a box means."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from vut_tf.errors import Rejected
from vut_tf.screens.screen import Box, Screen

# A node often shares its box with its parent; from this overlap up, either is the right answer.
SAME_BOX_IOU = 0.9
FITTING_IOU = 0.5  # below this a box is about something else than the node
LARGEST_ELEMENT = 0.2  # as a share of the screen; a larger node is a backdrop
LARGEST_CONTROL = 0.25  # likewise; a larger clickable node is a page, not something to point at


def area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def centre(box: Sequence[float]) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def holds_point(box: Sequence[float], point: Sequence[float]) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def overlap(a: Sequence[float], b: Sequence[float]) -> Box | None:
    shared = (max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return shared if shared[0] < shared[2] and shared[1] < shared[3] else None


def iou(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union; 0 for boxes that share no area."""
    shared = overlap(a, b)
    return area(shared) / (area(a) + area(b) - area(shared)) if shared else 0.0


def clip(screen: Screen, box: object) -> Box:
    """The part of a user's box that lies on the screen. Raises Rejected if there is none."""
    if not (isinstance(box, list | tuple) and len(box) == 4 and all(map(_is_number, box))):
        raise Rejected("the target is not [left, top, right, bottom]", f"{box!r:.80}")
    if box[2] <= box[0] or box[3] <= box[1]:
        raise Rejected("the target has no area", f"{list(box)} as [left, top, right, bottom]")
    if not (shown := overlap(box, (0, 0, screen.width, screen.height))):
        size = f"{screen.width} x {screen.height} pixels"
        raise Rejected("the target is off the screen", f"{list(box)} on {size}")
    return shown


def best_node(screen: Screen, box: Box) -> int:
    """The node that overlaps a box best. On a tie: the deepest, and then the one in front."""

    def rank(index: int) -> tuple[float, bool, int, int]:
        node = screen.nodes[index]
        return iou(node.box, box), not node.covered, node.depth, index

    return max(range(len(screen.nodes)), key=rank)


def node_at(screen: Screen, box: Box) -> int | None:
    """The node that a box means: one that it nearly equals, or an element that it points into."""
    if not screen.nodes:
        return None
    index = best_node(screen, box)
    node, shared = screen.nodes[index], overlap(screen.nodes[index].box, box)
    is_element = node.is_leaf or node.clickable
    is_element &= area(node.box) <= LARGEST_ELEMENT * screen.width * screen.height
    points_into = is_element and shared is not None and area(shared) >= area(box) / 2
    return index if points_into or iou(node.box, box) >= FITTING_IOU else None


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and abs(value) < math.inf
