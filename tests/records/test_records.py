import json
from dataclasses import fields, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screen_files import PAGE, picture, rico

from vut_tf.errors import InputError
from vut_tf.records import SPLITS, Manifest, Shard, decode, encode, with_image
from vut_tf.screens import TYPES, Annotation, Node, Screen, read_screen

text, count = st.text(max_size=5), st.integers(0, 5000)
boxes = st.tuples(*[st.floats(0, 4096, width=32)] * 4)
values = {int: count, bool: st.booleans(), str: text}
nodes = st.builds(Node, st.sampled_from(TYPES), boxes, *(values[f.type] for f in fields(Node)[2:]))


def tuples(elements):
    return st.lists(elements, max_size=3).map(tuple)


origins = st.sampled_from(["human", "model", "rule"])
annotations = st.builds(
    Annotation, text, origins, st.integers(-1, 9), text, tuples(text), st.none() | boxes.filter(any)
)
screens = st.builds(
    Screen, st.binary(), count, count, tuples(nodes), text, text, tuples(annotations)
)
MANIFEST = Manifest(
    counts={split: {"apps": 1} for split in SPLITS},
    apps={split: (f"{split} é",) for split in SPLITS},
    sources=("screens",),
    fingerprint="ab",
    shards=(Shard("a.tfrecord", "train", 1, {"caption": {"rule": 2}}),),
)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(screens)
def test_a_screen_survives_the_round_trip(screen):
    assert decode(encode(screen)) == screen
    assert with_image(encode(replace(screen, image=b"")), screen.image) == encode(screen)


def test_tensorflow_reads_a_record_as_its_own():
    import tensorflow as tf

    screen = read_screen(picture(), rico(PAGE), "app/1", "app")
    caption = Annotation("caption", "human", 2, answers=("find", "søk"))
    example = tf.train.Example.FromString(encode(replace(screen, annotations=(caption,))))
    feature = example.features.feature
    assert feature["image/encoded"].bytes_list.value == [picture()]
    assert feature["node/box"].float_list.value[4:8] == [10, 10, 100, 30]
    assert TYPES[feature["node/type"].int64_list.value[3]] == "Button"
    assert feature["annotation/answers"].bytes_list.value == [b"find", "søk".encode()]

    feature["format_version"].int64_list.value[0] += 1
    with pytest.raises(InputError, match="not of format 1 to 2"):
        decode(example.SerializeToString())


def test_a_manifest_survives_the_round_trip():
    assert Manifest.from_json(MANIFEST.to_json()) == MANIFEST


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 1}', "damaged"),
        (json.dumps(json.loads(MANIFEST.to_json()) | {"format_version": 3}), "format_version 3"),
    ],
)
def test_a_foreign_manifest_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Manifest.from_json(text)
