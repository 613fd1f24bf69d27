"""Which of a screen's nodes each check applies to. No model is needed for this."""

import unicodedata

from vut_tf.screens import Node, Screen
from vut_tf.screens.geometry import LARGEST_ELEMENT
from vut_tf.screens.packages import is_system

_SYSTEM_BARS = ("android:id/statusBarBackground", "android:id/navigationBarBackground")

_MIN_SIDE = 0.02  # of the screen's short side; smaller leaves are rules and dots


def app_nodes(screen: Screen) -> list[int]:
    """What can be seen of the app. Its team can't mend the system bars or the keyboard."""
    return [
        index
        for index, node in enumerate(screen.nodes)
        if not (node.covered or is_system(node.package) or node.resource_id in _SYSTEM_BARS)
    ]


def unlabelled_nodes(screen: Screen) -> list[int]:
    """Clickable nodes with nothing to read out, on them or anywhere below them."""
    spoken = _spoken_subtrees(screen.nodes)
    silent = [i for i in app_nodes(screen) if screen.nodes[i].clickable and not spoken[i]]
    # A button and its clickable wrapper are one control to the eye: keep the innermost.
    return sorted({screen.nodes[index].box: index for index in silent}.values())


def judged_nodes(screen: Screen) -> list[int]:
    """The nodes whose looks are judged: leaves that a person would see as an element."""
    nodes = screen.nodes
    return [i for i in app_nodes(screen) if nodes[i].is_leaf and _is_element(nodes[i], screen)]


def _is_element(node: Node, screen: Screen) -> bool:
    left, top, right, bottom = node.box
    width, height = right - left, bottom - top
    is_bare = node.type == "View" or node.type.endswith(("Layout", "ScrollView", "ListView"))
    is_spacer = is_bare and not node.clickable and not _is_spoken(node)
    return (
        not is_spacer
        and min(width, height) >= _MIN_SIDE * min(screen.width, screen.height)
        and width * height <= LARGEST_ELEMENT * screen.width * screen.height
    )


def _spoken_subtrees(nodes: tuple[Node, ...]) -> list[bool]:
    spoken = [False] * len(nodes)
    ancestors: list[int] = []
    for index, node in enumerate(nodes):
        while ancestors and nodes[ancestors[-1]].depth >= node.depth:
            ancestors.pop()
        ancestors.append(index)
        if _is_spoken(node):
            for ancestor in ancestors:
                spoken[ancestor] = True
    return spoken


def _is_spoken(node: Node) -> bool:
    # Spaces, invisible marks and an icon font's private glyphs give a screen reader nothing.
    label = node.text + node.description + node.hint
    return any(unicodedata.category(character)[0] not in "ZC" for character in label)
