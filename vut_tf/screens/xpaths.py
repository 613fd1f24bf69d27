"""An XPath for each node, which finds it and no other in the page source that it came from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

_ATTRIBUTES = {"resource_id": "resource-id", "description": "content-desc", "text": "text"}
_LONGEST = 100  # characters of a value that is worth quoting


class XPaths:
    """Is told of every view, visible or not, since an XPath finds both."""

    def __init__(self) -> None:
        self._bearers: dict[str, list[Any]] = defaultdict(list)
        self._tests: dict[Any, list[str]] = {}

    def add(self, place: Any, fields: dict[str, Any], bounds: Sequence[float]) -> None:
        """`place` sorts views as the file has them."""
        values = {name: fields.get(field, "") for field, name in _ATTRIBUTES.items()}
        values["bounds"] = "[{:g},{:g}][{:g},{:g}]".format(*bounds)
        self._tests[place] = [
            f"@{name}={mark}{value}{mark}"
            for name, value in values.items()
            if value.isprintable() and 0 < len(value) <= _LONGEST
            for mark in [mark for mark in "\"'" if mark not in value][:1]
        ]
        for test in self._tests[place]:
            self._bearers[test].append(place)

    def finish(self) -> None:
        self._numbers = {
            (test, place): number
            for test, places in self._bearers.items()
            for number, place in enumerate(sorted(places), start=1)
        }

    def of(self, place: Any, is_secret: bool) -> str:
        """By an id, description or text of its own; else by its number among those that share the
        first of them; else by its bounds."""
        *named, by_bounds = self._tests[place]
        named = [test for test in named if not is_secret or test.startswith("@resource-id")]
        own = (test for test in named if len(self._bearers[test]) == 1)
        test = next(own, None) or (*named, by_bounds)[0]
        path = f"//*[{test}]"
        return path if len(self._bearers[test]) == 1 else f"({path})[{self._numbers[test, place]}]"
