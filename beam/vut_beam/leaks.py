"""Finds an app that is in two splits under two folder names, by its nodes' package."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from vut_tf.screens.packages import is_opened_by_any_app


class Sighting(NamedTuple):
    """A package with screens in a folder."""

    package: str
    split: str
    folder: str


def own_sightings(screens: Mapping[Sighting, int]) -> set[Sighting]:
    """Those where the folder is the app's own, and not that of another app which opened it."""
    in_folder: Counter[str] = Counter()
    most: Counter[str] = Counter()
    for seen, count in screens.items():
        if not is_opened_by_any_app(seen.package):
            in_folder[seen.folder] += count
            most[seen.folder] = max(most[seen.folder], count)

    def is_own(seen: Sighting) -> bool:
        if is_opened_by_any_app(seen.package):
            return _is_named_after(seen.folder.casefold(), seen.package.casefold())
        is_mixed = 2 * most[seen.folder] <= in_folder[seen.folder]
        return is_mixed or screens[seen] == most[seen.folder]

    return set(filter(is_own, screens))


def find_leak(screens: Mapping[Sighting, int]) -> str:
    own, by_package = own_sightings(screens), defaultdict(list)
    for seen in sorted(screens):
        if seen in own or not is_opened_by_any_app(seen.package):
            by_package[seen.package].append(seen)
    for home in sorted(own):
        for other in by_package[home.package]:
            if other.split != home.split:
                return (
                    f"the app {home.package} is in both {home.split} (the folder {home.folder}) "
                    f"and {other.split} ({other.folder}): put its screens in one folder, or give "
                    "these folders one split in splits.csv"
                )
    return ""


def _is_named_after(folder: str, package: str) -> bool:
    """As `Chrome copy` and `2026-01/com.android.chrome` are."""
    name, last = folder.rpartition("/")[2], package.rpartition(".")[2].rstrip("0123456789")
    letters = "" if name.count(".") > 1 else re.sub(r"\W|_", "", name)
    return "." in package and (package in folder or (len(last) > 3 and last in letters))
