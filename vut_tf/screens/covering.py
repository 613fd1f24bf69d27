"""What lies over what: higher windows, the keyboard and open drawers."""

from collections.abc import Iterator, Sequence

from vut_tf.screens.geometry import area, overlap
from vut_tf.screens.packages import is_keyboard
from vut_tf.screens.screen import Box, Node, descendant_count

MOSTLY = 0.9  # of a box's area
_PARTLY = 0.1


def share_under(box: Box, covers: Sequence[Box]) -> float:
    """How much of a box the covers hide together."""
    return 1 - sum(map(area, parts_left(box, covers))) / area(box)


def parts_left(box: Box, covers: Sequence[Box]) -> list[Box]:
    showing = [box]
    for cover in covers:
        showing = [rest for part in showing for rest in _around(part, cover)]
    return showing


def covered_nodes(nodes: Sequence[Node], drawer_layouts: Sequence[int]) -> set[int]:
    """The nodes that a dump calls visible, although an open drawer or the keyboard hides them."""
    covered = set()
    for layout in drawer_layouts:
        if drawer := _open_drawer(nodes, nodes[layout]):
            behind = set(_descendants(nodes[layout])) - {drawer.preorder, *_descendants(drawer)}
            covered |= {i for i in behind if share_under(nodes[i].box, [drawer.box]) > _PARTLY}
    # A keyboard's own window is as large as the screen, so its keys tell where it is.
    if keys := [node.box for node in nodes if node.clickable and is_keyboard(node.package)]:
        lefts, tops, rights, bottoms = zip(*keys, strict=True)
        keyboard = [(min(lefts), min(tops), max(rights), max(bottoms))]
        apps = (node for node in nodes if not is_keyboard(node.package))
        covered |= {node.preorder for node in apps if share_under(node.box, keyboard) >= MOSTLY}
    return covered


def _open_drawer(nodes: Sequence[Node], layout: Node) -> Node | None:
    """The narrowest child that is about as tall as its layout, and at one of its sides."""
    left, top, right, bottom = layout.box
    children = (nodes[i] for i in _descendants(layout) if nodes[i].depth == layout.depth + 1)
    for child in sorted(children, key=lambda child: child.box[2] - child.box[0]):
        width, height = child.box[2] - child.box[0], child.box[3] - child.box[1]
        is_at_side = child.box[0] <= left or child.box[2] >= right
        if is_at_side and 0.2 < width / (right - left) < 0.93 and height > 0.7 * (bottom - top):
            return child
    return None


def _descendants(node: Node) -> range:
    first = node.preorder + 1
    return range(first, first + descendant_count(node.preorder, node.postorder, node.depth))


def _around(box: Box, cover: Box) -> Iterator[Box]:
    """The parts of a box that a cover leaves."""
    if not (hidden := overlap(box, cover)):
        yield box
        return
    left, top, right, bottom = box
    rows = (left, top, right, hidden[1]), (left, hidden[3], right, bottom)
    sides = (left, hidden[1], hidden[0], hidden[3]), (hidden[2], hidden[1], right, hidden[3])
    yield from filter(area, rows + sides)
