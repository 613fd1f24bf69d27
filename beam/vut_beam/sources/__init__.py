"""The inputs of a job. Each release has a module with `read_labels` and `read_splits`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from vut_beam import files
from vut_beam.rows import Capture, Label, Rejection
from vut_beam.sources import refexp, rico, screen2words, tappability, widget_captions
from vut_beam.sources.folder import ScreensFolder
from vut_beam.splits import SplitPlan, plan_splits
from vut_tf.errors import InputError
from vut_tf.screens import Origin

RELEASES = {
    "widget_captions": widget_captions,
    "screen2words": screen2words,
    "tappability": tappability,
    "refexp": refexp,
}


@dataclass(frozen=True)
class Sources:
    screens: str = ""  # a screens folder
    origin: Origin = "not stated"  # of its labels, unless a line says otherwise
    rico: str = ""
    ui_details: str = ""
    releases: dict[str, str] = field(default_factory=dict)  # a name in RELEASES -> its path

    @property
    def names(self) -> tuple[str, ...]:
        given = {"screens": self.screens, "rico": self.rico, **self.releases}
        return tuple(name for name, path in given.items() if path)

    def check(self) -> SplitPlan:
        """Fails on a wrong path or an unreadable table before any worker starts."""
        if self.screens and not files.list_files(self.screens, limit=1):
            raise InputError(f"{self.screens}: no such folder, or it is empty")
        if self.rico:
            rico.check(self.rico)
        for name in self.names:
            next(self.labels(name), None)
        return self.plan()

    def plan(self) -> SplitPlan:
        rico_apps = rico.read_apps(self.ui_details) if self.ui_details else {}
        return plan_splits(
            rico_apps,
            {name: RELEASES[name].read_splits(path) for name, path in self.releases.items()},
            ScreensFolder(self.screens).checked_splits(rico_apps.values()) if self.screens else {},
        )

    def captures(self, name: str, scratch: str) -> Iterator[Capture | Rejection]:
        if name == "screens":
            yield from ScreensFolder(self.screens).captures()
        elif name == "rico":
            yield from rico.find_captures(self.rico, scratch)

    def labels(self, name: str) -> Iterator[Label | Rejection]:
        if name == "screens":
            yield from ScreensFolder(self.screens).labels(self.origin)
        elif name in self.releases:
            yield from RELEASES[name].read_labels(self.releases[name])
