"""A prepared folder with chosen shards, written without Beam."""

from collections import Counter, defaultdict

import tensorflow as tf

from vut_tf import records
from vut_tf.inputs.prepared import PreparedData


def write_shards(folder, groups):
    """Each group of screens is one shard of the training split."""
    shards = []
    for number, screens in enumerate(groups):
        name, origins = f"train-{number}.tfrecord", defaultdict(Counter)
        with tf.io.TFRecordWriter(f"{folder}/{name}") as file:
            for screen in screens:
                file.write(records.encode(screen))
                for annotation in screen.annotations:
                    origins[annotation.task][annotation.origin] += 1
        shards.append(records.Shard(name, "train", len(screens), dict(origins)))
    manifest = records.Manifest({}, dict.fromkeys(records.SPLITS, ()), (), "", tuple(shards))
    return PreparedData(str(folder), manifest)
