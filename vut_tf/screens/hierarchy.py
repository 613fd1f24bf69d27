"""From a hierarchy file to its visible nodes, in the screenshot's pixels."""

import codecs
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import ParseError

from vut_tf.errors import Rejected
from vut_tf.screens.covering import MOSTLY, covered_nodes, share_under
from vut_tf.screens.formats import Tree, read_tree
from vut_tf.screens.geometry import overlap
from vut_tf.screens.scale import picture_in_units
from vut_tf.screens.screen import Box, Node
from vut_tf.screens.widget_types import type_of
from vut_tf.screens.xpaths import XPaths

MAX_HIERARCHY_BYTES = 32 * 2**20
MAX_NODES = 4096  # visible ones
MAX_DEPTH = 256
PASSWORD_MASK = "••••"

_TOO_DEEP = "the hierarchy is nested too deeply", f"the limit is {MAX_DEPTH} levels"


@dataclass(frozen=True)
class Hierarchy:
    """Visible nodes in pre-order, and the names that annotation releases know them by."""

    nodes: tuple[Node, ...]
    by_path: dict[str, int]  # "0.2.1" is child 1 of child 2 of the first root, invisible or not
    by_pointer: dict[str, int]
    zoom: float = 1.0  # these two as in Screen
    density: float | None = None


def parse_hierarchy(hierarchy: bytes, width: int, height: int, xpaths: bool = False) -> Hierarchy:
    """Reads any of the formats, for a picture of the given size."""
    if len(hierarchy) > MAX_HIERARCHY_BYTES:
        limit = f"the limit is {MAX_HIERARCHY_BYTES >> 20} MiB"
        raise Rejected("the hierarchy is too large", limit)
    if hierarchy.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Rejected(
            "the hierarchy is UTF-16 text, as PowerShell's `>` saves it",
            "get the file with `adb pull`, or save it as UTF-8",
        )
    try:
        tree = read_tree(hierarchy.decode("utf-8-sig"))
        walk = _Walk(tree, width, height, XPaths() if xpaths else None)
    except UnicodeDecodeError as error:
        raise Rejected("the hierarchy is not UTF-8 text", f"see byte {error.start}") from None
    except RecursionError:
        raise Rejected(*_TOO_DEEP) from None
    # A value of the wrong kind, anywhere in a user's JSON, surfaces as one of these.
    except (
        ParseError,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        ArithmeticError,
    ) as error:
        raise Rejected("the hierarchy is malformed", f"{error!s:.200}") from None
    if not walk.nodes:
        raise Rejected("the hierarchy is empty", "it has no visible node")
    nodes = [walk.nodes[index] for index in range(len(walk.nodes))]
    for index in covered_nodes(nodes, walk.drawer_layouts):
        nodes[index] = replace(nodes[index], covered=True)
    return Hierarchy(tuple(nodes), walk.by_path, walk.by_pointer, walk.zoom, tree.density)


class _Walk:
    """One depth-first pass. An invisible view is dropped; its visible children move up."""

    def __init__(self, tree: Tree, width: int, height: int, xpaths: XPaths | None) -> None:
        self.nodes: dict[int, Node] = {}  # by pre-order, filled in post-order
        self.by_path: dict[str, int] = {}
        self.by_pointer: dict[str, int] = {}
        self.drawer_layouts: list[int] = []
        self._xpaths, self._visits = xpaths, itertools.count()
        self._places: dict[int, tuple[Any, bool]] = {}  # in the file, and whether it has a secret
        self._view, self._size = tree.view, (width, height)
        roots = (tree.view(window.root) for window in tree.windows if window.root is not None)
        shown = [r.bounds for r in roots if r.visible and overlap(r.bounds, (0, 0, 1e9, 1e9))]
        self._space = picture_in_units(shown, self._size, tree.is_rico)
        self.zoom = width / self._space[0]
        for index, window in enumerate(tree.windows):
            self._covers = list(filter(None, map(self._box, window.under)))
            self._windows_before = len(window.under)  # a file has the top one first
            self._visit(window.root, str(index), depth=0, in_clickable=False, secret_above="")
        if xpaths:
            xpaths.finish()
            for index, node in self.nodes.items():
                self.nodes[index] = replace(node, xpath=xpaths.of(*self._places[index]))

    def _visit(
        self, entry: Any, path: str, depth: int, in_clickable: bool, secret_above: str
    ) -> str:
        """Returns a password that it or a view inside it holds."""
        if entry is None:
            return ""
        if path.count(".") >= MAX_DEPTH:
            raise Rejected(*_TOO_DEEP)
        view = self._view(entry)
        fields = view.fields()
        in_file = self._windows_before, next(self._visits)
        if self._xpaths:
            self._xpaths.add(in_file, fields, view.bounds)
        secret = own = _take_password(fields)
        in_clickable = in_clickable or fields.get("clickable", False)
        box = self._box(view.bounds) if view.visible else None
        if box and self._covers and share_under(box, self._covers) >= MOSTLY:
            box = None
        preorder = len(self.by_path)
        if box:
            if preorder == MAX_NODES:
                raise Rejected("the hierarchy has too many nodes", f"the limit is {MAX_NODES:,}")
            self.by_path[path] = preorder
            self.by_pointer.setdefault(view.attributes.get("pointer") or "", preorder)
            if any(name.endswith("DrawerLayout") for name in view.classes):
                self.drawer_layouts.append(preorder)
        for index, child in enumerate(view.children):
            inside = (f"{path}.{index}", depth + bool(box), in_clickable, own or secret_above)
            secret = self._visit(child, *inside) or secret
        if box:
            for known in filter(None, (secret_above, own, secret)):
                _mask(fields, known)
            self._places[preorder] = in_file, bool(secret_above or secret)
            place = (preorder, len(self.nodes), depth)
            kind = type_of(view.classes)
            self.nodes[preorder] = Node(kind, box, *place, in_clickable=in_clickable, **fields)
        return secret

    def _box(self, bounds: Sequence[float]) -> Box | None:
        """The part of some bounds that lies on the picture, if any."""
        (width, height), (across, down) = self._size, self._space
        left, top, right, bottom = bounds
        left, top, right, bottom = max(left, 0), max(top, 0), min(right, across), min(bottom, down)
        if not (left < right and top < bottom):
            return None
        return (
            left * width / across,
            top * height / down,
            right * width / across,
            bottom * height / down,
        )


def _take_password(fields: dict[str, Any]) -> str:
    if not (fields.get("password") and (secret := fields.get("text"))):
        return ""
    is_empty = secret == fields.get("hint")  # the field then shows its hint
    fields["text"] = "" if is_empty else PASSWORD_MASK
    return "" if is_empty else secret


def _mask(fields: dict[str, Any], secret: str) -> None:
    """Toolkits repeat a field's text in its description, and in the views around and inside it."""
    for name in {"text", "description", "hint"} & fields.keys():
        if secret in fields[name]:
            fields[name] = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", PASSWORD_MASK, fields[name])
