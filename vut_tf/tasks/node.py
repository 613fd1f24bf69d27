"""The element that a command means."""

from collections.abc import Sequence
from typing import Any

from PIL import Image

from vut_tf import drawing
from vut_tf.screens import Screen
from vut_tf.tasks import scores
from vut_tf.tasks.kind import Answered, Kind, Result, scored_box
from vut_tf.tasks.text import sentences
from vut_tf.tensors import Tensors


class Node(Kind):
    output, headline = "node_logits", "accuracy"

    def label(self, task: str, row: dict[str, Any]) -> dict[str, Any]:
        return {"command": sentences([row.get("command")])[0]}

    def result(self, outputs: Tensors, question: Any, screen: Screen) -> Result:
        places = list(zip(outputs["node"], outputs["box"], outputs["score"], strict=True))
        # With no hierarchy the index is of a detected element, which means nothing to the caller.
        candidates = [
            scored_box(box, score) | ({"node": int(node)} if screen.nodes else {})
            for place, (node, box, score) in enumerate(places[: int(question.top_k)])
            if place == 0 or node >= 0
        ]
        return candidates[0] | ({"candidates": candidates} if question.top_k > 1 else {})

    def draw(self, picture: Image.Image, result: Result) -> str:
        drawing.spotlight(picture, result["box"])
        for place, other in enumerate(result.get("candidates", [])[1:], start=2):
            drawing.outline(picture, other["box"], str(place))
        return f"this element ({result['score']:.0%})"

    def score(self, answered: Sequence[Answered]) -> dict[str, float]:
        return scores.node_scores([a.target for a in answered], [a.result["box"] for a in answered])
