"""The whole model, wired as in the paper's figure 1."""

import dataclasses
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import keras
from keras import ops

from vut_tf.config import ModelConfig, parse
from vut_tf.model.decoder import Decoder
from vut_tf.model.encoder import Encoder
from vut_tf.model.focus import DecoderFocus, EncoderFocus
from vut_tf.model.image_embedder import ImageEmbedder
from vut_tf.model.improved import answer_head as improved_head
from vut_tf.model.improved import detector as improved_detector
from vut_tf.model.improved import node_embedder as improved_embedder
from vut_tf.model.improved.roles import RolesHead
from vut_tf.model.paper import answer_head as paper_head
from vut_tf.model.paper import detector as paper_detector
from vut_tf.model.paper import node_embedder as paper_embedder
from vut_tf.model.resnet import ResNet
from vut_tf.model.word_vectors import WordVectors
from vut_tf.tensors import NODE_COLUMNS, Nodes, Pictures, Questions, Tensor, Tensors

DETECTORS = {"paper": paper_detector, "improved": improved_detector}
NODE_EMBEDDERS = {"paper": paper_embedder, "improved": improved_embedder}
ANSWER_HEADS = {"paper": paper_head, "improved": improved_head}


@keras.saving.register_keras_serializable(package="vut")
class VutNetwork(keras.Model):
    """Owns every weight. `vut_tf/tensors.py` describes its inputs and outputs."""

    def __init__(self, config: ModelConfig, precision: str = "float32") -> None:
        outer_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("mixed_bfloat16" if precision == "bfloat16" else "float32")
        try:
            self._wire(config)
        finally:
            keras.config.set_dtype_policy(outer_policy)
        self.config, self.precision = config, precision

    def _wire(self, config: ModelConfig) -> None:
        # === Layers ===
        head = ANSWER_HEADS[config.answer_head]
        words = WordVectors(config)
        if "improved" in (config.node_embedder, config.answer_head):
            words.build(None)  # here, or it would be named after the first layer to use it
        backbone = ResNet(config)
        image_embedder = ImageEmbedder(config)
        node_embedder = NODE_EMBEDDERS[config.node_embedder].NodeEmbedder(config, words)
        encoder = Encoder(config)
        detector = DETECTORS[config.detector].Detector(config, encoder)
        focus = (DecoderFocus if config.focus == "decoder" else EncoderFocus)(config)
        token_embedder = head.TokenEmbedder(config, words)
        decoder = Decoder(config)
        text_head = head.TextHead(config, words)
        pointer_head = head.PointerHead(config, words)

        # === Wiring ===
        inputs = _inputs(config)
        (canvas, extent), nodes, (target, dialogue), commands = inputs.values()

        maps = backbone(canvas)
        image, cells = image_embedder(maps[-1], extent)
        structure = node_embedder(nodes, maps, extent)
        encoded = encoder(image, structure)

        outputs = detector(image, maps, extent)

        if config.edition > 1:
            outputs["roles"] = RolesHead(config)(encoded.nodes)

        states = decoder(token_embedder(commands), encoded)
        outputs["node_logits"] = pointer_head(states, commands, encoded, nodes)

        if config.focus == "decoder":
            focused, prompt = encoded, focus(encoded, structure.mask, target)
        else:
            focused = encoder(*focus(image, structure, cells, nodes.box, target))
            prompt = ops.zeros_like(target, decoder.compute_dtype)[..., None, None]
        states = decoder(token_embedder(dialogue) + prompt, focused)
        answer = slice(config.question_length - 1, None)
        spoken = dialogue[:, :, answer]
        outputs["words"] = text_head(states[:, :, answer], spoken, focused, nodes, target)

        super().__init__(inputs, outputs, name="vut")

        self.word_vectors = words
        # In a namespace, because Keras would wrap a model's dicts and tuples in types of its own.
        self._wires = SimpleNamespace(
            inputs=inputs | {"maps": maps, "extent": extent, "target": target},
            outputs=outputs | {"encoded": encoded, "context": (focused, prompt)},
        )

    def part(self, outputs: Iterable[str], after_backbone: bool = False) -> keras.Model:
        """The functional slice that gives these outputs, with only the inputs and weights it needs.

        "context" is what generation starts from: an encoding, and a prompt for each `target`.
        After the backbone, the inputs `maps` and `extent` take the place of `pictures`.
        """
        wanted = {*outputs}
        names = {"maps", "extent"} if after_backbone else {"pictures"}
        names.update(*(_NEEDS[output] for output in wanted))
        if "detections" in wanted:
            wanted.add("proposals")  # the improved detector's loss needs them
        inputs = {name: self._wires.inputs[name] for name in sorted(names)}
        return keras.Model(inputs, {k: x for k, x in self._wires.outputs.items() if k in wanted})

    def get_config(self) -> dict[str, Any]:
        return {"config": dataclasses.asdict(self.config), "precision": self.precision}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: object = None) -> "VutNetwork":
        return cls(parse(ModelConfig, config["config"], "config"), config["precision"])


_NEEDS = {
    "detections": (),
    "encoded": ("nodes",),
    "roles": ("nodes",),
    "node_logits": ("nodes", "commands"),
    "words": ("nodes", "questions"),
    "context": ("nodes", "target"),
}


def _inputs(config: ModelConfig) -> Tensors:
    def tensor(name: str, *shape: int | None, dtype: str = "int32") -> Tensor:
        if dtype == "string":  # the network gets word pieces
            shape, dtype = (*shape, config.field_length), "int32"
        return keras.Input(shape, dtype=dtype, name=name)

    columns = {
        n: tensor(f"node_{n}", None, *c.shape, dtype=c.dtype) for n, c in NODE_COLUMNS.items()
    }
    return {
        "pictures": Pictures(
            tensor("canvas", None, None, 3, dtype="uint8"), tensor("extent", 2, dtype="float32")
        ),
        "nodes": Nodes(
            mask=tensor("node_mask", None, dtype="bool"),
            doubt=tensor("node_doubt", None, 2, dtype="float32"),
            **columns,
        ),
        "questions": Questions(tensor("target", None), tensor("dialogue", None, None)),
        "commands": tensor("commands", None, None),
    }
