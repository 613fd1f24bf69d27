"""A screenshot, its visible nodes and what people or rules have said about them."""

from dataclasses import dataclass

from vut_tf.tasks import Origin

Box = tuple[float, float, float, float]  # left, top, right, bottom, in screenshot pixels


@dataclass(frozen=True)
class Node:
    """A visible view. Its three tree positions count visible nodes only, from 0."""

    type: str  # one of TYPES
    box: Box  # clipped to the picture
    preorder: int = 0
    postorder: int = 0
    depth: int = 0
    clickable: bool = False
    in_clickable: bool = False  # it or an ancestor is clickable
    text: str = ""
    description: str = ""
    resource_id: str = ""
    package: str = ""
    hint: str = ""
    password: bool = False  # its text is then masked
    enabled: bool = True
    checkable: bool = False
    checked: bool = False
    focusable: bool = False
    long_clickable: bool = False
    scrollable: bool = False
    covered: bool = False  # behind an open drawer or the keyboard

    @property
    def is_leaf(self) -> bool:
        return self.postorder + self.depth == self.preorder  # they differ by its descendants


@dataclass(frozen=True)
class Annotation:
    task: str
    origin: Origin
    target: int = -1  # an index into the screen's nodes; -1 for the whole screen
    command: str = ""
    answers: tuple[str, ...] = ()  # every reference; ("yes",) or ("no",) for a yes-or-no task
    box: Box | None = None  # in the place of `target`, on a screen with no hierarchy


@dataclass(frozen=True)
class Screen:
    image: bytes  # an upright JPEG or PNG file
    width: int
    height: int
    nodes: tuple[Node, ...] = ()  # in pre-order; empty without a hierarchy
    name: str = ""
    app: str = ""
    annotations: tuple[Annotation, ...] = ()
