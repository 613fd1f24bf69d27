"""One split for each app: the strictest that any release gives it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from vut_tf.records import SPLITS


@dataclass(frozen=True)
class SplitPlan:
    rico_apps: dict[str, str]  # screen id -> app
    named: dict[str, str]  # app -> split, for the apps that a release names
    named_loosely: dict[str, str]  # splits.csv's, for a folder typed there in another letter case
    listed: frozenset[str]  # the apps that splits.csv shows even without a screen
    releases: dict[str, dict[str, dict[str, int]]]  # as in the manifest
    holds_out_screens: bool = False  # for a team with too few apps to hold any out

    def rico_app(self, screen_id: str) -> str:
        return _rico_app(self.rico_apps, screen_id)

    def split_of_screen(self, app: str, name: str) -> str:
        return hashed_split(f"{app}/{name}") if self.holds_out_screens else self.split_of(app)

    def split_of(self, app: str) -> str:
        return self.named.get(app) or self.named_loosely.get(app.casefold()) or hashed_split(app)


def plan_splits(
    rico_apps: dict[str, str],
    rico_releases: Mapping[str, Iterable[tuple[str, str]]],
    own_apps: Mapping[str, str],
) -> SplitPlan:
    """From each release's (screen id, split) pairs, and a screens folder's app -> split."""
    released = {
        name: [(_rico_app(rico_apps, screen), split) for screen, split in set(pairs)]
        for name, pairs in rico_releases.items()
    }
    named = strictest([*own_apps.items(), *(pair for rows in released.values() for pair in rows)])
    releases = {
        name: {
            split: {
                "listed": sum(given == split for _, given in rows),
                "kept": sum(given == split == named[app] for app, given in rows),
            }
            for split in SPLITS
        }
        for name, rows in released.items()
    }
    loosely = strictest((app.casefold(), named[app]) for app in own_apps)
    return SplitPlan(
        rico_apps, named, loosely, frozenset([*rico_apps.values(), *own_apps]), releases
    )


def strictest(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each name among (name, split) pairs: test before validation before train."""
    return dict(sorted(pairs, key=lambda pair: SPLITS.index(pair[1])))


def hashed_split(app: str) -> str:
    """A tenth each to test and validation. More apps never move one that is already there."""
    return {0: "test", 1: "validation"}.get(stable_hash(app) % 10, "train")


def stable_hash(text: str) -> int:
    """Unlike hash(), the same in every process."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8], "big")


def _rico_app(rico_apps: dict[str, str], screen_id: str) -> str:
    return rico_apps.get(screen_id) or f"rico-{screen_id}"  # an unlisted screen is its own app
