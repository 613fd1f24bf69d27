"""The model card: what a model was trained on, how, and how well it did."""

from typing import Any

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

CARD_FILE = "model_card.json"


class Card(TypedDict):
    preset: str
    settings: dict[str, Any]
    checkpoint_step: int
    data: dict[str, Any]  # sources, counts and origins
    training_apps: list[str]  # by name and by package; those of the model it started from too
    tasks: list[str]
    scores: dict[str, dict[str, dict[str, float]]]  # split: task: figure: percent
    audit_thresholds: dict[str, float | None]


def describe(card: Card) -> str:
    scored = card["scores"]["validation"]
    reason = "the best on validation" if scored else "the newest; none has validation scores"
    return f"Checkpoint: step-{card['checkpoint_step']} ({reason})"
