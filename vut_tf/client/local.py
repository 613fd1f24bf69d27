"""The back end that runs an export in this process. It needs no model code.

TensorFlow is imported on use, so that the remote back ends do without it.
"""

import json
from typing import Any

from vut_tf import files
from vut_tf.client.inputs import Tensors
from vut_tf.errors import InputError

CARD_FORMAT_VERSION = 1


class LocalBackend:
    def __init__(self, model: str) -> None:
        self.version = newest_version(model)

        import tensorflow as tf
        import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)

        try:
            self.saved_model = tf.saved_model.load(self.version)
        except (OSError, ValueError, tf.errors.OpError) as error:
            raise InputError(f"{self.version}: the export can't be loaded: {error}") from None

    def __call__(self, signature: str, inputs: Tensors) -> Tensors:
        import tensorflow as tf

        if signature not in self.saved_model.signatures:
            raise InputError(f"{self.version} has no signature {signature!r}")
        tensors = {name: tf.constant(array) for name, array in inputs.items()}
        try:
            outputs = self.saved_model.signatures[signature](**tensors)
        except tf.errors.InvalidArgumentError as error:  # what TF Serving answers with a 400
            raise InputError(f"the model refused the request: {error.message}") from None
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def read_card(self) -> dict[str, Any]:
        """The model card: what the model was trained on, and what it scored."""
        path = files.join(self.version, "assets.extra", "model_card.json")
        try:
            card = json.loads(files.read(path))
        except ValueError as error:
            raise InputError(f"{path}: the model card can't be read: {error}") from None
        if not isinstance(card, dict) or card.get("format_version") != CARD_FORMAT_VERSION:
            raise InputError(f"{path}: not a model card of format version {CARD_FORMAT_VERSION}")
        return card


def newest_version(model: str) -> str:
    """The highest whole version folder under `model`, or `model` if it is a version itself."""
    numbers = sorted(filter(str.isdecimal, files.names_in(model)), key=int, reverse=True)
    for folder in [*(files.join(model, number) for number in numbers), model]:
        if files.exists(files.join(folder, "saved_model.pb")):
            return folder
    raise InputError(f"{model}: no exported model here; `vut export` writes one")
