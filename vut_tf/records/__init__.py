"""What `vut prepare` writes: one tf.train.Example a screen, and a manifest of the shards."""

from vut_tf.records.codec import decode, encode, with_image
from vut_tf.records.manifest import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    REJECTED_FILE,
    SPLITS,
    Manifest,
    Shard,
)
