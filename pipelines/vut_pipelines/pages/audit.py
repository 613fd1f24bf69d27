"""An audit as HTML: one page, or for many screens an index and a page for every hundred."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vut_pipelines.audit_report import skipped_checks, totals_of
from vut_pipelines.pages import render
from vut_pipelines.pages.shots import close_up, shot_of
from vut_tf.audit import KINDS, ScreenReport, faults_of
from vut_tf.audit.faults import app_of
from vut_tf.screens import Screen

INDEX, FOLDER, TITLE = "report.html", "report-pages", "Screen audit"
SCREENS_A_PAGE = 100


class Page(NamedTuple):
    path: str
    title: str
    screens: list[ScreenReport]


def audit_pages(
    screens: Sequence[ScreenReport],
    model: Mapping[str, Any],
    picture_of: Callable[[str], Screen | None],
    new: Collection[str] | None,
) -> Iterator[tuple[str, str]]:
    """Each page's path in the output, and its HTML. `new` are the faults that a baseline lacks."""

    def page(own: Sequence[ScreenReport], pages: Sequence[Page] = (), index: str = "") -> str:
        faults, shots, close_ups = faults_of(own), {}, dict[str, Any]()
        first_at = defaultdict(list)
        for fault in faults:
            first_at[fault.places[0][0]].append(fault)
        for name in [] if pages else [report.screen for report in own]:
            if screen := picture_of(name):
                shots[name] = shot_of(screen)
                close_ups |= {f.id: close_up(screen, f.finding.box) for f in first_at[name]}
        totals = totals_of(own)
        return render(
            "audit.html",
            **dict(screens=own, faults=faults, totals=totals, skipped=skipped_checks(own), new=new),
            **dict(kinds=KINDS, model=model, pages=pages, index=index),
            **dict(shots=shots, close_ups=close_ups, app_of=app_of),
            apps=[(app, app) for app in sorted({app_of(report.screen) for report in own}) if app],
            choices=[(kind, about.title) for kind, about in KINDS.items() if totals.get(kind)],
            numbers={report.screen: number for number, report in enumerate(own)},
            marks=lambda report: [(f.box, f.kind, n) for n, f in enumerate(report.findings, 1)],
        )

    pages = list(_paged(screens)) if len(screens) > SCREENS_A_PAGE else []
    for one in pages:
        yield one.path, page(one.screens, index=f"../{INDEX}")
    yield INDEX, page(screens, pages)


def _paged(screens: Sequence[ScreenReport]) -> Iterator[Page]:
    """An app stays on one page if it fits."""
    by_app = defaultdict(list)
    for report in screens:
        by_app[app_of(report.screen)].append(report)
    groups: list[list[ScreenReport]] = [[]]
    for _, own in sorted(by_app.items()):
        for start in range(0, len(own), SCREENS_A_PAGE):
            part = own[start : start + SCREENS_A_PAGE]
            if len(groups[-1]) + len(part) > SCREENS_A_PAGE:
                groups.append([])
            groups[-1] += part
    for number, group in zip(itertools.count(1), groups):
        apps = dict.fromkeys(app_of(report.screen) or "screens" for report in group)
        yield Page(f"{FOLDER}/{number}.html", f"{number}. {', '.join(apps)}", group)
