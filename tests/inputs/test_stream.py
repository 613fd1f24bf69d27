"""Which examples a step gets, what a host reads for them, and how their pictures are decoded."""

import io
from collections import Counter
from dataclasses import replace

import miniature
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from shard_files import write_shards

from vut_tf.config import Augmentation
from vut_tf.inputs import image
from vut_tf.inputs.lanes import Lanes
from vut_tf.inputs.stream import stream

PRESET = miniature.preset()


def lanes_over(sizes, count):
    """Lanes whose examples are numbers: 1000 times the file's, plus the place in it."""

    def read(path, first):
        return tf.data.Dataset.range(first, 1000).map(
            lambda i: 1000 * tf.strings.to_number(path, tf.int64) + i
        )

    return Lanes(count, {str(i): size for i, size in enumerate(sizes)}, read, 7, 32)


def drawn(lanes, each, start=0):
    """[lanes, each]"""
    rows = tf.data.Dataset.range(lanes.count).flat_map(
        lambda lane: lanes.examples(lane, start).batch(each).take(1)
    )
    return np.array(list(rows.as_numpy_iterator()))


@pytest.mark.parametrize("sizes", [[3], [37], [1, 90, 0, 2], [5] * 20], ids=str)
def test_each_pass_holds_every_example_once_and_can_be_entered_anywhere(sizes):
    lanes, length = lanes_over(sizes, 8), sum(sizes)
    every = [1000 * file + i for file, size in enumerate(sizes) for i in range(size)]
    sequence = drawn(lanes, length).T.ravel()
    passes = sequence.reshape(8, length)
    assert all(sorted(found) == every for found in passes)
    assert len({tuple(found) for found in passes}) > 2
    start = 8 * (length // 2)
    np.testing.assert_array_equal(drawn(lanes, 2, start).T.ravel(), sequence[start : start + 16])


def test_a_lane_is_not_tied_to_one_part_of_a_lone_file():
    assert len(set(drawn(lanes_over([40], 8), 200)[0])) > 30


def batches(data, count, preset, *where):
    tokenizer = miniature.tokenizer(preset.model)
    dataset = stream(data, preset, tokenizer, {"detect": 1}, (64, 32), *where)
    return list(dataset.take(count).as_numpy_iterator())


@pytest.mark.parametrize("hosts", [2, 3])  # three hosts can't have whole lanes of the four
def test_a_batch_is_the_same_whatever_the_number_of_hosts(tmp_path, hosts):
    screens = miniature.screens()
    data = write_shards(tmp_path, [screens[:1], screens * 4])
    preset = replace(PRESET, batch_size=12, augmentation=Augmentation(0.5, 0.5))
    whole = batches(data, 4, preset)[2:]
    shares = [
        batches(data, 2, preset, 2, tf.distribute.InputContext(hosts, host, hosts))
        for host in range(hosts)
    ]
    for expected, *parts in zip(whole, *shares, strict=True):
        np.testing.assert_equal(
            tf.nest.map_structure(lambda *x: np.concatenate(x), *parts), expected
        )


def test_a_lane_opens_only_the_files_of_its_own_stretch():
    opened = Counter()

    def read(path, first):
        tf.py_function(lambda path: opened.update([path.numpy()]), [path], [])
        return tf.data.Dataset.range(first, 10)

    lanes = Lanes(8, {str(i): 10 for i in range(64)}, read, 7, 8)
    assert len(list(lanes.examples(tf.constant(3, tf.int64), 0).take(80))) == 80
    assert 8 <= opened.total() <= 10


def jpeg(size):
    file = io.BytesIO()
    shown = Image.open(io.BytesIO(miniature.screens()[0].image))
    shown.convert("RGB").resize(size).save(file, "JPEG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("size", "scale", "halved"),
    [((256, 512), 0.9, True), ((256, 512), 1.0, False), ((255, 512), 0.9, False),
     ((80, 160), 0.9, False)],
    ids=["augmented", "as inference", "odd", "small"],
)  # fmt: skip
def test_only_an_augmented_picture_is_decoded_at_half_size(size, scale, halved):
    config, encoded = PRESET.model, jpeg(size)
    (canvas,) = config.canvases
    picture, sides = image.decode_for(encoded, config, canvas, tf.constant(scale))
    assert tuple(sides) == size[::-1] and picture.shape[0] == size[1] // (1 + halved)
    found, extent = image.fit(picture, config, canvas, scale)
    expected, expected_extent = image.fit(image.decode(encoded), config, canvas, scale)
    assert list(extent) == list(expected_extent)
    assert np.abs(np.float32(found) - np.float32(expected)).mean() <= (2 if halved else 0)


def test_boxes_are_fractions_of_the_whole_picture():
    screen = miniature.screens()[0]
    screen = replace(screen, image=jpeg((screen.width, screen.height)))
    plain = miniature.batch(PRESET, {"detect": 1}, [screen])
    shrunk = replace(PRESET, augmentation=Augmentation(0.5))
    found = miniature.batch(shrunk, {"detect": 1}, [screen] * 4)
    assert np.min(found["pictures"].extent) < 1
    assert np.all(found["objects"].box == plain["objects"].box)
