import json
from collections import Counter
from dataclasses import replace

import keras
import miniature
import numpy as np
import pytest
import tensorflow as tf
from miniature import fed

from vut_tf.inference.consensus import consensus
from vut_tf.inference.generation import Generator, piece_probabilities
from vut_tf.inputs.text import END, PAD
from vut_tf.model import focus, geometry
from vut_tf.model.dropout import dropout, dropout_seed
from vut_tf.model.improved.answer_head import TextHead
from vut_tf.model.vut import Vut


@pytest.fixture(scope="module", params=["paper", "improved"])
def case(request):
    preset = miniature.preset(request.param, keep_aspect=True, decoder_layers=2)
    return preset, miniature.model(preset.model), miniature.batch(preset)


def answers(model, batch):
    """What the model believes, in a form that doesn't depend on the number of node slots."""
    outputs = fed(model, batch)
    return {
        "text": piece_probabilities(outputs, model.config.vocabulary_size).numpy(),
        "node": tf.nn.softmax(outputs["node_logits"]).numpy()[..., : batch["node_count"]],
        "boxes": outputs["boxes"].numpy(),
    }


def test_padding_nodes_and_batch_mates_change_no_answer(case):
    _, model, batch = case
    count = int(np.sum(batch["node_mask"][0]))
    alone = {k: x[:1, :count] if k.startswith("node_") else x[:1] for k, x in batch.items()}
    random = np.random.default_rng(0)
    crowded = {}
    for name, x in batch.items():
        crowded[name] = x = x.numpy()
        if name.startswith("node_") and name != "node_mask":  # real-looking nodes, masked out
            crowded[name] = np.concatenate([x, x[::-1, :5]], axis=1)
            crowded[name][0, count:] = random.choice(x[1, :5], x.shape[1] + 5 - count)
    crowded["node_mask"] = np.pad(crowded["node_mask"], ((0, 0), (0, 5)))

    expected = answers(model, alone | {"node_count": count})
    found = answers(model, crowded | {"node_count": count})
    for name in expected:
        np.testing.assert_allclose(found[name][:1], expected[name], atol=2e-5, err_msg=name)


def test_decoder_cannot_see_the_future(case):
    preset, model, batch = case
    changed = batch["dialogue"].numpy()
    changed[..., preset.model.question_length + 2 :] = 150
    before = fed(model, batch)["text_logits"].numpy()
    after = fed(model, batch | {"dialogue": changed})["text_logits"].numpy()
    np.testing.assert_allclose(after[:, :, :3], before[:, :, :3], atol=1e-5)
    assert not np.allclose(after[:, :, 3], before[:, :, 3], atol=1e-3)


def test_cached_decoding_equals_uncached(case):
    preset, model, batch = case
    config, tokenizer, steps = preset.model, miniature.tokenizer(preset.model), 4
    dialogue = questions = batch["dialogue"][..., : config.question_length]
    nodes = {name[5:]: x for name, x in batch.items() if name.startswith("node_")}
    context, limits = fed(model.part(["context"]), batch), steps + 0 * batch["target"]
    cached, yes = Generator(model, tokenizer, context["encoded"], nodes)(
        context["prompt"], batch["target"], questions, limits
    )

    part, ended = model.part(["text"]), np.zeros(limits.shape, bool)
    for step in range(cached.shape[-1]):
        outputs = fed(part, batch | {"dialogue": dialogue})
        chances = piece_probabilities(outputs, config.vocabulary_size).numpy() * tokenizer.sayable()
        if step == 0:
            chances[..., END] = 0
            pair = chances[..., [tokenizer.yes, tokenizer.no]]
            np.testing.assert_allclose(yes, pair[..., 0] / pair.sum(-1), atol=1e-4)
        piece = np.where(ended, PAD, chances.argmax(-1)).astype(np.int32)
        np.testing.assert_array_equal(cached[..., step], piece)
        ended |= piece == END
        dialogue = np.concatenate([dialogue, piece[..., None]], -1)
    assert cached.shape[-1] == steps


def test_drafts_ignore_batch_mates():
    preset = miniature.preset(drafts=8)
    model, tokenizer = miniature.model(preset.model), miniature.tokenizer(preset.model)

    def said(batch):
        questions = batch["dialogue"][..., : preset.model.question_length]
        nodes = {name[5:]: x for name, x in batch.items() if name.startswith("node_")}
        context, limits = fed(model.part(["context"]), batch), 6 + 0 * batch["target"]
        generate = Generator(model, tokenizer, context["encoded"], nodes)
        pieces, _ = generate(context["prompt"], batch["target"], questions, limits)
        return [[piece for piece in answer if piece != PAD] for answer in pieces.numpy()[-1]]

    batch = miniature.batch(preset)
    together = said(batch)
    assert together == said({name: x[-1:] for name, x in batch.items()})
    assert all(together)


def test_an_answer_may_repeat_a_piece(monkeypatch):
    preset = miniature.preset(drafts=4)
    model, tokenizer = miniature.model(preset.model), miniature.tokenizer(preset.model)
    wanted = [110, 111, 112, 110, 113, END]  # as "sign in or sign up"

    def sure_head(self, states, said, encoded, nodes, target):
        logits = 50 * tf.one_hot(wanted[said.shape[2] - 1], 120) + 0 * states[..., :1]
        return {"text_logits": logits, "candidates": 0 * target[:, :1] + tf.range(120)}

    batch = miniature.batch(preset)
    context = fed(model.part(["context"]), batch)
    nodes = {name[5:]: x for name, x in batch.items() if name.startswith("node_")}
    monkeypatch.setattr(TextHead, "__call__", sure_head)
    generate = Generator(model, tokenizer, context["encoded"], nodes)
    questions = batch["dialogue"][..., : preset.model.question_length]
    pieces, _ = generate(context["prompt"], batch["target"], questions, 9 + 0 * batch["target"])
    assert list(pieces[0, 0]) == wanted


def test_a_loop_wins_no_consensus():
    drafts = tf.constant([[[5, 6, 5, 6], [5, 6, END, PAD], [5, 6, 7, END], [5, 8, END, PAD]]])
    assert list(consensus(drafts, tf.ones(drafts.shape))[0]) == [5, 6, END, PAD]


def test_the_consensus_is_the_draft_that_shares_most_rare_pieces():
    drafts = tf.constant(
        [[[5, 6, 200, END], [5, 6, END, PAD], [5, 300, 301, END], [7, 300, 301, 302]]]
    )
    assert consensus(drafts, tf.where(drafts < 200, 0.5, 5.0)).numpy().tolist() == [
        [5, 300, 301, END]
    ]
    assert consensus(drafts, tf.where(drafts < 200, 5.0, 0.5))[0, 1] == 6


def test_fine_tuning_keeps_the_commonest_piece_first_and_what_was_learned_of_old_ones():
    head = TextHead(replace(miniature.preset().model, common_words=4), words=None)
    head.make_sayable(Counter({200: 9, 201: 5, 202: 1}))
    head.prior.assign([0.25, 0.5, 0.75, 0])
    head.make_sayable(Counter({300: 7, 201: 2, 301: 1}))
    assert list(head.common.numpy()) == [300, 201, 301, 200]
    np.testing.assert_allclose(head.prior.numpy(), [0.5 * np.log(7), 0.5, 0, 0.25], rtol=1e-6)


def test_model_reloads_from_its_config(case):
    _, model, batch = case
    text = json.dumps(keras.saving.serialize_keras_object(model))
    again = keras.saving.deserialize_keras_object(json.loads(text))
    assert isinstance(again, Vut) and again.config == model.config
    paths = [weight.path for weight in model.weights]
    assert [weight.path for weight in again.weights] == paths and len(set(paths)) == len(paths)
    again.set_weights(model.get_weights())
    tf.nest.map_structure(np.testing.assert_array_equal, fed(again, batch), fed(model, batch))


def test_the_target_changes_the_answer(case):
    _, model, batch = case
    first, second = (fed(model, batch | {"target": 0 * batch["target"] + i}) for i in (1, 2))
    assert not np.allclose(first["text_logits"], second["text_logits"], atol=1e-4)


@pytest.mark.parametrize("target", [0, 1, 2, -1])
def test_focus_map_equals_equations_6_and_7(target):
    random = np.random.default_rng(0)
    boxes = np.float32(
        [[0.1, 0.3, 0.6, 0.55], [0.51, 0.51, 0.52, 0.52], [1, 1, 1, 1], [0, 0, 0, 0]]
    )
    marked_cells = [(slice(1, 3), slice(0, 2)), (2, 1), (3, 2)]  # of the 4 x 3 real ones
    cells = geometry.cell_boxes(tf.zeros((1, 5, 4, 1)), tf.constant([[3 / 4, 4 / 5]]))

    def tokens(count, mask, box):
        content = random.normal(size=(1, count, 8)).astype(np.float32)
        return {"content": content, "position": content, "mask": mask, "box": box}

    image = tokens(20, geometry.on_picture(cells), cells)
    nodes = tokens(4, np.array([[True, True, True, False]]), boxes[None])
    layer = focus.FocusBoth(miniature.preset().model, "focus")
    focused_image, focused_nodes = layer(image, nodes, np.int32([[target]]))

    def alpha(marks, beta=2.0, tau=-1.0):
        weights = np.exp(marks.flatten() * beta + tau)
        return (weights / weights.sum() * marks.size)[:, None]

    region, one_hot = np.zeros((4, 3)), np.zeros(3)
    if target >= 0:
        region[marked_cells[target]] = one_hot[target] = 1
    real = np.asarray(image["mask"][0])
    expected = alpha(region) * image["content"][0, real]
    np.testing.assert_allclose(focused_image["content"][0][real], expected, rtol=1e-5)
    expected = alpha(one_hot) * nodes["content"][0, :3]
    np.testing.assert_allclose(focused_nodes["content"][0, :3], expected, rtol=1e-5)


def test_pooling_averages_the_cells_of_each_bin():
    features = np.random.default_rng(0).normal(size=(1, 8, 6, 3)).astype(np.float32)
    box = tf.constant([[[2 / 6, 2 / 8, 1.0, 6 / 8]]])
    pooled = geometry.pool_boxes(tf.constant(features), tf.ones((1, 2)), box, bins=2)
    expected = features[0, 2:6, 2:6].reshape(2, 2, 2, 2, 3).mean((1, 3))
    np.testing.assert_allclose(pooled[0, 0], expected.flatten(), atol=1e-5)


def test_dropout_follows_its_seed_and_is_off_without_one():
    ones = tf.ones(4000)
    np.testing.assert_array_equal(dropout(ones, 0.25), ones)
    draws = []
    for seed in ([1, 0], [1, 0], [2, 0]):
        with dropout_seed(tf.constant(seed)):
            draws.append([dropout(ones, 0.25).numpy() for _ in range(2)])
    np.testing.assert_array_equal(draws[0], draws[1])
    assert (draws[0][0] != draws[0][1]).any() and (draws[0][0] != draws[2][0]).any()
    assert draws[0][0].mean() == pytest.approx(1, abs=0.05)
    assert (draws[0][0] == 0).mean() == pytest.approx(0.25, abs=0.03)


def test_paper_and_improved_layers_mix():
    preset = miniature.preset("paper")
    config = replace(preset.model, node_embedder="improved", focus="flag", answer_head="improved")
    outputs = fed(miniature.model(config), miniature.batch(preset))
    assert all(np.isfinite(x).all() for x in outputs.values())
