"""Controls that are hard to hit."""

from collections.abc import Iterator

from vut_tf.audit.tree import Hit, Tree
from vut_tf.screens import Box

_LEAST, _LEAST_AT_EDGE = 48, 32  # in dp
_SLIVER = 8  # dp; a thinner view is hidden, or nearly all cut off


def small_targets(tree: Tree, pixels_a_dp: float) -> Iterator[Hit]:
    screen, by_box = tree.screen, {}
    for index in tree.shown:
        node = tree.nodes[index]
        if not (node.clickable or node.long_clickable):
            continue
        # A scaled picture's boxes are rounded, so a pixel is given away.
        sides = [(node.box[i + 2] - node.box[i]) / pixels_a_dp for i in (0, 1)]
        ends = (screen.width, screen.height)
        at_edge = [node.box[i] <= 0 or node.box[i + 2] >= ends[i] for i in (0, 1)]
        least = [_LEAST_AT_EDGE if edge else _LEAST for edge in at_edge]
        cut = tree.cut_sides(index)
        is_short = [not cut[i] and sides[i] + 1 / pixels_a_dp < least[i] for i in (0, 1)]
        if any(is_short) and min(sides) >= _SLIVER:
            wanted = f"{least[0]} x {least[1]}"
            by_box[node.box] = Hit(
                index, f"{sides[0]:.0f} x {sides[1]:.0f} dp, where {wanted} is needed"
            )
    yield from by_box.values()


def duplicate_boxes(tree: Tree) -> Iterator[Hit]:
    first: dict[Box, int] = {}
    found = {}
    for index in tree.shown:
        node = tree.nodes[index]
        is_control = node.clickable or node.long_clickable
        if is_control and not tree.is_cut_off(index) and first.setdefault(node.box, index) != index:
            other = tree.nodes[first[node.box]]
            found[node.box] = Hit(index, f"the other is {other.resource_id or 'a ' + other.type}")
    yield from found.values()
