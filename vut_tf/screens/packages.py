"""Whose a node or a screen is, as far as its package tells."""

import re
from collections import Counter
from collections.abc import Iterable

from vut_tf.screens.screen import Node

SYSTEM_BARS = "com.android.systemui"
_KEYBOARDS = re.compile(r"\.inputmethod\.|\.honeyboard$|\.swiftkey$")
# What any app may open on top of itself: system dialogs, pickers, browsers and cameras.
_OPENED_BY_ANY_APP = re.compile(
    r"^android$|^com\.android\.|\.gms$|permission|packageinstaller|documentsui|photopicker"
    r"|providers\.media|launcher\d*$|browser|chrome|firefox|\.(google)?camera\d*$",
    re.IGNORECASE,
)


def is_keyboard(package: str) -> bool:
    return bool(_KEYBOARDS.search(package))


def is_system(package: str) -> bool:
    """The system bars and the keyboard, which lie over every app."""
    return package == SYSTEM_BARS or is_keyboard(package)


def is_opened_by_any_app(package: str) -> bool:
    return bool(_OPENED_BY_ANY_APP.search(package))


def main_package(nodes: Iterable[Node]) -> str:
    """The package of most of a screen's nodes; empty if they name none."""
    packages = Counter(node.package for node in nodes if node.package)
    return next((name for name, _ in packages.most_common() if not is_system(name)), "")
