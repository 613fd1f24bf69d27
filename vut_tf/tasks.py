"""The five tasks in one table. Records, batches, signatures and scores all follow it."""

import itertools
import re
from dataclasses import dataclass
from typing import Literal

Origin = Literal["human", "model", "rule", "not stated"]
Answer = Literal["objects", "text", "yes_no", "node"]

MAX_COMMAND_PIECES = 64


@dataclass(frozen=True)
class Task:
    name: str
    answer: Answer
    targeted: bool = False  # asked about one element, not the whole screen
    template: str = ""  # the question, with [a|b] for a choice of words (appendix A)

    @property
    def questions(self) -> tuple[str, ...]:
        """Every wording of the question. Training draws among them; serving asks the first."""
        choices = [part.split("|") for part in re.split(r"[\[\]]", self.template)]
        return tuple("".join(words) for words in itertools.product(*choices))


_ELEMENT = "[object|element|widget|control]"

TASKS = {
    task.name: task
    for task in (
        Task("detect", "objects"),
        Task("caption", "text", True, f"What is the [caption|description] of the {_ELEMENT}?"),
        Task("summarize", "text", False, "What is the [summary|description] of the [screen|UI]?"),
        Task("ground", "node"),
        Task("tappable", "yes_no", True, f"Is the {_ELEMENT} [clickable|tappable]?"),
    )
}

# Every screen trains detection; these tasks need annotations.
LANGUAGE_TASKS = tuple(name for name, task in TASKS.items() if task.answer != "objects")
# These are put to the decoder as a question and answered in words.
QUESTION_TASKS = tuple(name for name, task in TASKS.items() if task.template)
