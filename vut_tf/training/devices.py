"""The strategy that a run uses, and what depends on the hardware."""

import logging
from pathlib import Path

import tensorflow as tf

from vut_tf.config import Preset

_log = logging.getLogger(__name__)


def make_strategy(name: str | None = None, tpu: str | None = None) -> tf.distribute.Strategy:
    """Call it before any other use of TensorFlow. `multi_worker` reads TF_CONFIG."""
    if tpu:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu)
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
        return tf.distribute.TPUStrategy(resolver)
    if name == "multi_worker":
        return tf.distribute.MultiWorkerMirroredStrategy()
    if name == "mirrored":
        if not (devices := tf.config.list_logical_devices("GPU")):
            _log.warning(
                "--strategy=mirrored found no GPU, so it trains on the CPU. "
                "Check `nvidia-smi`, and that the `gpu` extra is installed."
            )
            devices = tf.config.list_logical_devices("CPU")
        return tf.distribute.MirroredStrategy([device.name for device in devices])
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    return not _has_peers(strategy) or strategy.extended.should_checkpoint


def any_worker(strategy: tf.distribute.Strategy, flag: bool) -> bool:
    """Whether any worker's flag is set. Every worker must ask, so it is also a barrier."""
    if not _has_peers(strategy):
        return flag
    flags = strategy.experimental_distribute_values_from_function(
        lambda _: tf.constant(float(flag))
    )
    return bool(strategy.reduce("SUM", flags, axis=None) > 0)


def precision(preset: Preset, strategy: tf.distribute.Strategy) -> str:
    """`auto` is bfloat16 where the hardware has it; emulating it is far slower than float32."""
    if preset.precision != "auto":
        return preset.precision
    if isinstance(strategy, tf.distribute.TPUStrategy):
        return "bfloat16"
    if gpus := tf.config.get_visible_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpus[0])
        return "bfloat16" if details.get("compute_capability", (0, 0)) >= (8, 0) else "float32"
    cpu = Path("/proc/cpuinfo")
    return "bfloat16" if cpu.exists() and "avx512_bf16" in cpu.read_text() else "float32"


def steps_per_call(preset: Preset, strategy: tf.distribute.Strategy) -> int:
    on_tpu = isinstance(strategy, tf.distribute.TPUStrategy)
    return preset.steps_per_call or (25 if on_tpu else 1)


def _has_peers(strategy: tf.distribute.Strategy) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
