"""Runs every check on a screen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from vut_tf.audit import elements, looks
from vut_tf.client import Question, Vut
from vut_tf.screens import Box, Node, Screen

KINDS = ("unlabelled", *looks.LOOKS_KINDS)  # gravest first

Status = Literal["findings", "not checked", "clean"]


@dataclass(frozen=True)
class Finding:
    kind: str
    box: Box
    type: str
    resource_id: str
    text: str  # the element's own text, description or hint
    suggested_caption: str | None = None
    probability: float | None = None  # that it looks tappable


@dataclass(frozen=True)
class ScreenReport:
    screen: str
    status: Status
    reason: str | None = None  # why it was not checked
    summary: str | None = None
    findings: tuple[Finding, ...] = ()


class Auditor:
    """Makes the checks that a model's card says it is fit for."""

    def __init__(self, vut: Vut, card: Mapping[str, Any]) -> None:
        self._vut = vut
        self._tasks = card["tasks"]
        self._thresholds: looks.Thresholds = card["audit_thresholds"]
        self.kinds_off = [kind for kind in looks.LOOKS_KINDS if self._thresholds[kind] is None]

    def audit(self, screen: Screen) -> ScreenReport:
        unlabelled = elements.unlabelled_nodes(screen)
        summary, *captions = self._texts(
            screen, [Question("summarize"), *(Question("caption", node) for node in unlabelled)]
        )
        if not elements.app_nodes(screen):
            reason = "only system bars in its hierarchy" if screen.nodes else "it has no hierarchy"
            return ScreenReport(screen.name, "not checked", reason, summary)
        findings = [
            _finding("unlabelled", screen.nodes[index], suggested_caption=caption)
            for index, caption in zip(unlabelled, captions, strict=True)
        ]
        findings += self._misleading_looks(screen)
        status: Status = "findings" if findings else "clean"
        return ScreenReport(screen.name, status, None, summary, tuple(findings))

    def _texts(self, screen: Screen, questions: Sequence[Question]) -> list[str | None]:
        """Each question's answer, or None if the model never learned its task."""
        results = iter(self._vut.ask(screen, [q for q in questions if q.task in self._tasks]))
        return [next(results)["text"] if q.task in self._tasks else None for q in questions]

    def _misleading_looks(self, screen: Screen) -> list[Finding]:
        kinds = {
            index: kind
            for index in elements.judged_nodes(screen)
            if (kind := looks.possible_kind(screen.nodes[index])) not in self.kinds_off
        }
        probabilities = looks.judge_looks(self._vut, screen, list(kinds))
        findings = [
            _finding(kind, screen.nodes[index], probability=probability)
            for (index, kind), probability in zip(kinds.items(), probabilities, strict=True)
            if looks.is_finding(kind, probability, self._thresholds)
        ]
        return sorted(findings, key=lambda finding: KINDS.index(finding.kind))


def worst_first(reports: Iterable[ScreenReport]) -> list[ScreenReport]:
    """By their count of the gravest kind, then of the next; unchecked screens before clean ones."""

    def rank(report: ScreenReport) -> tuple[list[int], bool, str]:
        kinds = [finding.kind for finding in report.findings]
        return [-kinds.count(kind) for kind in KINDS], report.status == "clean", report.screen

    return sorted(reports, key=rank)


def _finding(kind: str, node: Node, **evidence: Any) -> Finding:
    left, top, right, bottom = (round(x, 2) for x in node.box)
    words = node.text or node.description or node.hint
    return Finding(kind, (left, top, right, bottom), node.type, node.resource_id, words, **evidence)
