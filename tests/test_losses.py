import numpy as np
import pytest
import tensorflow as tf
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax, softmax

from vut_tf.losses.detection import detr_loss, quality_loss
from vut_tf.losses.language import pointer_losses, text_losses

RANDOM = np.random.default_rng(0)


def boxes(*shape):
    start = RANDOM.uniform(0.01, 0.5, (*shape, 2))
    return np.float32(np.concatenate([start, start + RANDOM.uniform(0.05, 0.45, start.shape)], -1))


def tensors(**arrays):
    return {name: tf.constant(x) for name, x in arrays.items()}


def box_cost(a, b):
    def area(box):
        return np.prod(np.clip(box[2:] - box[:2], 0, None))

    def centred(box):
        return np.r_[(box[:2] + box[2:]) / 2, box[2:] - box[:2]]

    shared = area(np.r_[np.maximum(a, b)[:2], np.minimum(a, b)[2:]])
    hull = area(np.r_[np.minimum(a, b)[:2], np.maximum(a, b)[2:]])
    union = area(a) + area(b) - shared
    giou = shared / union - (hull - union) / hull
    return 5 * np.abs(centred(a) - centred(b)).sum() + 2 * (1 - giou)


def test_set_loss_equals_detrs_in_numpy():
    logits, predicted = np.float32(RANDOM.normal(size=(3, 2, 6, 22))), boxes(3, 2, 6)
    types, true, counts = np.int32(RANDOM.integers(0, 21, (3, 6))), boxes(3, 6), np.int32([4, 0, 6])
    expected = 0
    for layer in range(2):
        surprises, weights = [], []
        for screen, count in [(0, 4), (2, 6)]:  # a screen with no hierarchy teaches nothing
            chances, wanted = softmax(logits[screen, layer], -1), np.full(6, 21)
            cost = np.array(
                [[box_cost(p, t) for p in predicted[screen, layer]] for t in true[screen]]
            )
            rows, queries = linear_sum_assignment((cost - chances[:, types[screen]].T)[:count])
            wanted[queries] = types[screen, rows]
            expected += cost[rows, queries].sum() / counts.sum()
            surprises += list(-np.log(chances[range(6), wanted]))
            weights += list(np.where(wanted == 21, 0.1, 1))
        expected += np.average(surprises, weights=weights)

    outputs = tensors(
        class_logits=logits, class_scores=softmax(logits, -1)[..., :-1], boxes=predicted
    )
    batch = tensors(object_type=types, object_box=true, object_count=counts)
    found = detr_loss(outputs, batch, tensors(screens=2.0, objects=10.0))
    assert float(found) == pytest.approx(expected, rel=1e-4)


def test_a_score_is_best_at_its_boxs_squared_iou():
    batch = tensors(
        object_type=np.int32([[3]]),
        object_box=np.float32([[[0.1, 0.1, 0.6, 0.6]]]),
        object_count=np.int32([1]),
    )

    def loss(score):
        logits = np.full((1, 1, 1, 21), -20, np.float32)
        logits[..., 3] = np.log(score / (1 - score))
        box = np.float32([[[[0.1, 0.1, 0.6, 0.5]]]])  # IoU 0.8
        outputs = tensors(class_logits=logits, class_scores=tf.sigmoid(logits), boxes=box)
        return float(quality_loss(outputs, batch, tensors(objects=1.0)))

    assert loss(0.64) < min(loss(0.6), loss(0.68))


def test_text_loss_is_on_answer_pieces_only_and_adds_up_copies():
    logits = np.float32(RANDOM.normal(size=(1, 1, 4, 5)))
    outputs = tensors(text_logits=logits, candidates=np.int32([[0, 7, 8, 7, 102]]))
    found = text_losses(outputs, tensors(answer=np.int32([[[7, 9, 102, 0]]])))
    chances = softmax(logits[0, 0], -1)
    expected = [-np.log(chances[0, 1] + chances[0, 3]), 0, -np.log(chances[2, 4]), 0]
    np.testing.assert_allclose(found[0, 0], expected, rtol=1e-5)


def test_pointer_loss_accepts_any_node_with_the_targets_box():
    logits = np.float32(RANDOM.normal(size=(1, 3, 3)))
    nodes = np.float32([[[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.49], [0, 0, 0.5, 0.4]]])
    batch = tensors(node_box=nodes, command_target=np.int32([[0, 2, -1]]))
    expected = [-np.log(softmax(logits[0, 0])[:2].sum()), -log_softmax(logits[0, 1])[2], 0]
    found = pointer_losses(tensors(node_logits=logits), batch)
    np.testing.assert_allclose(found[0], expected, rtol=1e-5)
