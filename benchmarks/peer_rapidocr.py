"""RapidOCR with its default models, set for screenshots. It runs in an environment of its own."""

import itertools
from collections.abc import Callable
from pathlib import Path

from rapidocr import RapidOCR


def read(images: list[str]) -> Callable[[], object]:
    """Screens are upright, and need no enlarging: it would otherwise spend time on both."""
    settings = {"Global.use_cls": False, "Det.limit_side_len": 540, "Global.log_level": "error"}
    engine, files = RapidOCR(params=settings), itertools.cycle(Path(p).read_bytes() for p in images)
    return lambda: engine(next(files))
