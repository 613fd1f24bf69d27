"""A folder that `vut prepare` wrote."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import tensorflow as tf

from vut_tf import records
from vut_tf.errors import InputError
from vut_tf.screens import Screen


@dataclass(frozen=True)
class PreparedData:
    folder: str
    manifest: records.Manifest

    @classmethod
    def open(cls, folder: str) -> "PreparedData":
        path = tf.io.gfile.join(folder, records.MANIFEST_FILE)
        if not tf.io.gfile.exists(path):
            raise InputError(f"{path} is missing: give the --output of a finished `vut prepare`")
        try:
            with tf.io.gfile.GFile(path, "rb") as file:
                return cls(folder, records.Manifest.from_json(file.read()))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def shards(self, split: str) -> list[records.Shard]:
        return [shard for shard in self.manifest.shards if shard.split == split]

    def path(self, shard: records.Shard) -> str:
        return tf.io.gfile.join(self.folder, shard.path)

    def origins(self, split: str) -> dict[str, Counter[str]]:
        """For each task, how many annotations have each origin."""
        totals: dict[str, Counter[str]] = {}
        for shard in self.shards(split):
            for task, counts in shard.annotations.items():
                totals.setdefault(task, Counter()).update(counts)
        return totals

    def screens(self, split: str, limit: int | None = None) -> Iterator[Screen]:
        """All of a split's screens, or about `limit`, with each shard giving its share."""
        shards = self.shards(split)
        total = sum(shard.screens for shard in shards)
        for shard in shards:
            share = -(-shard.screens * limit // total) if limit else -1
            try:
                for serialized in tf.data.TFRecordDataset(self.path(shard)).take(share):
                    yield records.decode(serialized.numpy())
            except (tf.errors.NotFoundError, tf.errors.DataLossError) as error:
                raise InputError(f"cannot read {self.path(shard)}: {error.message}") from None
