"""Where an element's looks and its behaviour disagree, and how sure the model must be to say so."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vut_tf.audit.tree import Tree
from vut_tf.client import Question, Vut
from vut_tf.screens import Node, Screen
from vut_tf.screens.widget_types import CONTAINERS

LOOKS_KINDS = ("looks_tappable", "looks_untappable")

Thresholds = dict[str, float | None]  # a probability of "tappable" for each kind; None is off

_MIN_SIDE = 0.02  # of the screen's short side; smaller leaves are rules and dots
_Z = 1.645  # one-sided 95% confidence


class Case(NamedTuple):
    """A labelled element, as a possible finding."""

    kind: str
    probability: float  # the model's, that it looks tappable
    is_fault: bool  # its label disagrees with its behaviour too


def judged_nodes(tree: Tree) -> list[int]:
    """The leaves that a person would see as an element."""

    def is_element(node: Node) -> bool:
        is_spacer = node.type in CONTAINERS and not (
            node.clickable or node.shown_text or node.description
        )
        side = min(node.box[2] - node.box[0], node.box[3] - node.box[1])
        return (
            node.is_leaf and not is_spacer and side >= _MIN_SIDE * min(screen.width, screen.height)
        )

    def may_take_taps_unflagged(index: int) -> bool:
        """A list takes its rows' taps, and the chosen tab has its flag off for now."""
        around = [tree.nodes[i] for i in (index, *tree.ancestors(index))]
        return not around[0].in_clickable and any(
            n.selected or n.type == "ListView" for n in around
        )

    screen = tree.screen
    return [
        i
        for i in tree.shown
        if is_element(tree.nodes[i]) and tree.is_small(i) and not may_take_taps_unflagged(i)
    ]


def possible_kind(node: Node) -> str:
    return "looks_untappable" if node.in_clickable else "looks_tappable"


def is_finding(kind: str, probability: float, thresholds: Thresholds) -> bool:
    threshold = thresholds[kind]
    return threshold is not None and sureness(kind, probability) >= sureness(kind, threshold)


def sureness(kind: str, probability: float) -> float:
    """The probability that the finding is right, from that of "tappable"; and back again."""
    return probability if kind == "looks_tappable" else 1 - probability


def judge_looks(vut: Vut, screen: Screen, nodes: Sequence[int]) -> list[float]:
    """How likely each node is to look tappable. Shown the flags, the model would echo them."""
    questions = [Question("tappable", node) for node in nodes]
    return [result["probability"] for result in vut.ask(screen, questions, hide_clickable=True)]


def labelled_cases(vut: Vut, screens: Iterable[Screen]) -> list[Case]:
    """Each element that an audit would judge and that has a tappability label."""
    cases = []
    for screen in screens:
        judged = set(judged_nodes(Tree(screen)))
        labels = {
            note.target: note.answers[0] == "yes"
            for note in screen.annotations
            if note.task == "tappable" and note.origin != "rule" and note.target in judged
        }
        for index, probability in zip(labels, judge_looks(vut, screen, list(labels)), strict=True):
            node = screen.nodes[index]
            cases.append(Case(possible_kind(node), probability, labels[index] != node.in_clickable))
    return cases


def choose_thresholds(vut: Vut, screens: Iterable[Screen]) -> Thresholds:
    """For each kind, the threshold at which the labels best show its findings to be mostly true.

    That is the one with the highest lower confidence bound on precision. If no bound is over a
    half, the kind gets None and is not reported.
    """
    cases = labelled_cases(vut, screens)
    return {kind: _threshold(kind, [c for c in cases if c.kind == kind]) for kind in LOOKS_KINDS}


def _threshold(kind: str, cases: Sequence[Case]) -> float | None:
    ranked = sorted(((sureness(kind, c.probability), c.is_fault) for c in cases), reverse=True)
    ranked = [(sure, is_fault) for sure, is_fault in ranked if sure > 0.5]
    best_bound, best_cut, true = 0.5, None, 0
    for count, (sure, is_fault) in enumerate(ranked, start=1):
        true += is_fault
        following = ranked[count][0] if count < len(ranked) else 0.5
        bound = _wilson_lower_bound(true, count)
        if following < sure and bound > best_bound:  # no threshold can part equals
            best_bound, best_cut = bound, (sure + following) / 2
    return None if best_cut is None else round(sureness(kind, best_cut), 7)


def _wilson_lower_bound(true: int, count: int) -> float:
    margin = _Z * math.sqrt(true * (count - true) / count + _Z**2 / 4)
    return (true + _Z**2 / 2 - margin) / (count + _Z**2)
