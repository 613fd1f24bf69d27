"""Detections in the place of a hierarchy."""

import numpy as np
import tensorflow as tf

from vut_tf.inference.hierarchy import Detected, with_stand_ins, with_target_box
from vut_tf.screens import Clickable
from vut_tf.tensors import Nodes

RANDOM = np.random.default_rng(0)


def boxes(*shape):
    start = RANDOM.uniform(0, 0.5, (*shape, 2))
    return np.float32(np.concatenate([start, start + RANDOM.uniform(0.1, 0.4, start.shape)], -1))


def nodes(screens, count):
    numbers = [
        RANDOM.integers(1, 3, (screens, count, *rest), np.int32) for rest in ((), (), (3,), (3, 4))
    ]
    arrays = (np.ones((screens, count), bool), *numbers[:2], boxes(screens, count), *numbers[2:])
    return Nodes(*map(tf.constant, arrays))


def test_only_a_screen_with_no_hierarchy_gets_the_likely_detections_as_bare_nodes():
    given, types, found = nodes(3, 5), RANDOM.integers(0, 21, (3, 20), np.int32), boxes(3, 20)
    scores = np.float32([[0.9] * 20, [0.5] * 15 + [0.04] * 5, [0.01] * 20])
    detected = Detected(*map(tf.constant, (types, found, scores)))
    result = with_stand_ins(given, detected, tf.constant([False, True, True]))

    for before, after in zip(given, result, strict=True):
        np.testing.assert_array_equal(after[0, :5], before[0])
    np.testing.assert_array_equal(result.mask, np.arange(20) < np.array([[5], [15], [12]]))
    np.testing.assert_array_equal(result.type[1:], types[1:])
    np.testing.assert_array_equal(result.box[1:], found[1:])
    assert np.all(result.clickable[1:] == int(Clickable.HIDDEN)) and np.all(result.tree[1:] == -1)
    assert not np.any(result.text[1:])


def test_the_nearest_stand_in_takes_a_target_s_box():
    given = nodes(2, 6)._replace(mask=tf.zeros((2, 6), bool))
    target = given.box[:, 4].numpy() + 0.01
    result, nearest = with_target_box(given, tf.constant(target), tf.constant([True, False]), 6)
    expected = given.box.numpy()
    expected[0, 4] = target[0]
    np.testing.assert_array_equal(result.box, expected)
    assert nearest[0] == 4 and np.argwhere(result.mask).tolist() == [[0, 4]]
