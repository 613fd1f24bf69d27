"""Hugging Face's DETR-R50 in PyTorch, tuned as its users would. Runs in its own environment."""

import itertools
from collections.abc import Callable
from pathlib import Path

import torch
from torch._inductor import config as inductor
from torchvision.io import ImageReadMode, decode_image
from transformers import DetrForObjectDetection, DetrImageProcessor

CHECKPOINT = "facebook/detr-resnet-50"
TYPES, QUERIES = 21, 128

torch.set_flush_denormal(True)  # as TensorFlow does


def detect(images: list[str], size: list[int], precision: str) -> Callable:
    """From a file's bytes to boxes in pixels, one screen a call."""
    dtype = getattr(torch, precision)
    model, processor = _model().to(dtype).eval(), _processor(size)
    inductor.freezing = True  # folds the norms, and lays the weights out once
    model.model.compile()  # it makes training no faster
    files = itertools.cycle([torch.frombuffer(_bytes(path), dtype=torch.uint8) for path in images])

    @torch.inference_mode()
    def answer() -> list:
        image = decode_image(next(files), ImageReadMode.RGB)
        pixels = processor(image, return_tensors="pt")["pixel_values"]
        outputs = model(pixels.to(dtype, memory_format=torch.channels_last))
        return processor.post_process_object_detection(outputs, 0.0, [image.shape[1:]])

    return answer


def train(images: list[str], labels: list[dict], size: list[int], precision: str) -> Callable:
    """A step on one ready batch: forward, matching, a loss at every layer, backward, AdamW."""
    model = _model(auxiliary_loss=True).train()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=1e-5, weight_decay=1e-4, fused=True)
    decoded = [decode_image(path, ImageReadMode.RGB) for path in images]
    pixels = _processor(size)(decoded, return_tensors="pt")["pixel_values"]
    pixels = pixels.contiguous(memory_format=torch.channels_last)
    truth = [{name: torch.tensor(values) for name, values in one.items()} for one in labels]

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
            loss = model(pixels, labels=truth).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 0.1, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    return step


def _model(**settings: bool) -> DetrForObjectDetection:
    model = DetrForObjectDetection.from_pretrained(
        CHECKPOINT, num_labels=TYPES, num_queries=QUERIES, ignore_mismatched_sizes=True, **settings
    )
    return model.to(memory_format=torch.channels_last)


def _processor(size: list[int]) -> DetrImageProcessor:
    return DetrImageProcessor(size={"width": size[0], "height": size[1]})


def _bytes(path: str) -> bytearray:
    return bytearray(Path(path).read_bytes())
