"""What every contender works on: the demo's screens, at the size of RICO's."""

import io
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
from PIL import Image

from vut_pipelines.demo import draw_screen
from vut_tf import records
from vut_tf.screens import TYPES, Screen
from vut_tf.tasks import LANGUAGE_TASKS

SIZE = (1080, 1920)
SCREENS = 16
QUERIES = 128


def screens(count: int = SCREENS) -> list[Screen]:
    return [_enlarged(draw_screen(seed)) for seed in range(count)]


def _enlarged(screen: Screen) -> Screen:
    jpeg = io.BytesIO()
    Image.open(io.BytesIO(screen.image)).resize(SIZE).save(jpeg, "JPEG", quality=90)
    zoom = SIZE[0] / screen.width
    nodes = tuple(replace(node, box=tuple(zoom * x for x in node.box)) for node in screen.nodes)
    return replace(screen, image=jpeg.getvalue(), width=SIZE[0], height=SIZE[1], nodes=nodes)


def write_data(folder: Path, shown: list[Screen]) -> str:
    """A prepared folder whose training split is these screens."""
    from vut_beam.tfrecord import write_records  # at the top, it would add to `serving`'s memory

    folder.mkdir()
    write_records(str(folder / "train.tfrecord"), map(records.encode, shown))
    counts = Counter(note.task for screen in shown for note in screen.annotations)
    annotations = {task: {"model": counts[task]} for task in LANGUAGE_TASKS}
    shard = records.Shard("train.tfrecord", "train", len(shown), annotations)
    manifest = records.Manifest({}, dict.fromkeys(records.SPLITS, ()), (), "", (shard,))
    (folder / "manifest.json").write_text(manifest.to_json())
    return str(folder)


def objects(screen: Screen) -> tuple[np.ndarray, np.ndarray]:
    """Types [N], and boxes [N, 4] as DETR has them: centre and size, in fractions of the screen."""
    corners = np.array([node.box for node in screen.nodes]) / ((screen.width, screen.height) * 2)
    low, high = corners[:, :2], corners[:, 2:]
    types = np.array([TYPES.index(node.type) for node in screen.nodes])
    return types, np.hstack([(low + high) / 2, high - low])


def matching_problems(count: int = 64) -> tuple[np.ndarray, np.ndarray]:
    """DETR's costs [S, T, Q] between screens' objects and random guesses, and counts [S].

    Real screens are fuller than the demo's, so each problem pools several: the median has 50
    objects, and 8% have 128. Guesses that fit nothing make for long augmenting paths.
    """
    random = np.random.default_rng(0)
    types, boxes = map(np.concatenate, zip(*map(objects, map(draw_screen, range(32))), strict=True))
    picks = random.integers(len(types) - QUERIES, size=(count, 1)) + np.arange(QUERIES)
    true = boxes[picks][:, :, None]
    guessed = random.uniform(0, [1, 1, 1, 0.3], (count, 1, QUERIES, 4))
    chances = random.dirichlet(np.ones(len(TYPES) + 1), (count, QUERIES)).swapaxes(1, 2)
    cost = 5 * np.abs(true - guessed).sum(-1) - 2 * _generalized_iou(true, guessed)
    cost -= np.take_along_axis(chances, types[picks][:, :, None], axis=1)
    spread = np.array([NormalDist(0, 0.65).inv_cdf((i + 0.5) / count) for i in range(count)])
    counts = np.minimum(random.permutation(50 * np.exp(spread)).round(), QUERIES)
    return cost.astype(np.float32), counts.astype(np.int32)


def _generalized_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    lows, highs = ([x[..., :2] + sign * x[..., 2:] / 2 for x in (a, b)] for sign in (-1, 1))
    shared = np.maximum(np.minimum(*highs) - np.maximum(*lows), 0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    hull = (np.maximum(*highs) - np.minimum(*lows)).prod(-1)
    return shared / union - 1 + union / hull
