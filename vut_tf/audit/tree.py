"""A screen's nodes as a tree, and which of them an audit may judge."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vut_tf.screens import Box, Screen
from vut_tf.screens.geometry import LARGEST_ELEMENT, area
from vut_tf.screens.packages import is_system

_SYSTEM_BARS = ("android:id/statusBarBackground", "android:id/navigationBarBackground")
_SCROLLERS = ("ScrollView", "HorizontalScrollView", "ListView", "WebView")
_GRID = 6  # views; a toolbar has fewer
_AT_EDGE = 1.5  # pixels


class Hit(NamedTuple):
    """What a check found."""

    node: int
    detail: str = ""
    box: Box | None = None  # where it is not the node's


class Tree:
    def __init__(self, screen: Screen) -> None:
        self.screen, self.nodes = screen, screen.nodes
        self.parents: list[int | None] = []
        self.children: list[list[int]] = [[] for _ in screen.nodes]
        above: list[int] = []
        for index, node in enumerate(screen.nodes):
            while above and screen.nodes[above[-1]].depth >= node.depth:
                above.pop()
            self.parents.append(above[-1] if above else None)
            for parent in above[-1:]:
                self.children[parent].append(index)
            above.append(index)
        # What can be seen of the app. Its team can't mend the system bars or the keyboard.
        self.shown = [
            index
            for index, node in enumerate(screen.nodes)
            if not (node.covered or is_system(node.package) or node.resource_id in _SYSTEM_BARS)
        ]

    def ancestors(self, index: int) -> Iterator[int]:
        """The nearest first."""
        while (parent := self.parents[index]) is not None:
            yield (index := parent)

    def scrolls(self, index: int) -> bool:
        return self.nodes[index].scrollable or self.nodes[index].type in _SCROLLERS

    def cut_sides(self, index: int) -> tuple[bool, bool]:
        """Whether its width, and its height, may be cut by the edge of something that scrolls."""
        box, cut = self.nodes[index].box, [False, False]
        for above in self.ancestors(index):
            if (axis := self._axes.get(above)) is not None:
                own = self.nodes[above].box
                cut[axis] |= any(abs(box[i] - own[i]) <= _AT_EDGE for i in (axis, axis + 2))
        return cut[0], cut[1]

    @cached_property
    def _axes(self) -> dict[int, int]:
        """Of each view that has more than it shows: 0 if it scrolls across, and 1 if down."""
        axes = {}
        for index, node in enumerate(self.nodes):
            children = [self.nodes[i].box for i in self.children[index]]
            if node.type == "WebView" or (node.scrollable and node.type in _SCROLLERS):
                axes[index] = int(node.type != "HorizontalScrollView")
            elif node.scrollable and children != [node.box]:  # a pager shows its page whole
                axes[index] = int(len({box[1] for box in children}) >= min(len(children), 2))
        return axes

    def is_cut_off(self, index: int) -> bool:
        """Scrolling may have taken its words out of the dump. That is not so of a square icon."""
        node, (across, down) = self.nodes[index], self.cut_sides(index)
        width, height = node.box[2] - node.box[0], node.box[3] - node.box[1]
        is_whole = node.is_leaf and node.type in ("ImageButton", "ImageView")
        return (across or down) and not (is_whole and abs(width - height) < 0.1 * width)

    def is_enabled(self, index: int) -> bool:
        return all(self.nodes[i].enabled for i in (index, *self.ancestors(index)))

    def is_web(self, index: int) -> bool:
        return any(self.nodes[i].type == "WebView" for i in self.ancestors(index))

    def is_small(self, index: int) -> bool:
        return (
            area(self.nodes[index].box) <= LARGEST_ELEMENT * self.screen.width * self.screen.height
        )

    def is_in_grid(self, index: int) -> bool:
        """Whether it is one of many siblings of its type and size."""
        return self._likes[self._likeness(index)] >= _GRID

    @cached_property
    def _likes(self) -> Counter[tuple]:
        return Counter(map(self._likeness, self.shown))

    def _likeness(self, index: int) -> tuple:
        left, top, right, bottom = self.nodes[index].box
        size = (round(side / self.screen.width * 20) for side in (right - left, bottom - top))
        return self.parents[index], self.nodes[index].type, *size

    def nearest_id(self, index: int) -> str:
        """Of an ancestor; the app's own ids come before Android's."""
        ids = [
            self.nodes[i].resource_id for i in self.ancestors(index) if self.nodes[i].resource_id
        ]
        return min(ids, key=lambda name: name.startswith("android:"), default="")
