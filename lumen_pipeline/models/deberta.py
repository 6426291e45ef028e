"""The pretrained DeBERTa, read from its files. Importing `transformers` would take longer than a night's work."""

import math
from functools import cache, lru_cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.models.files import model_folder, reporting_damage
from lumen_pipeline.models.layers import Tensors, layer_norm, split_heads
from lumen_pipeline.models.weights import ENCODER

WIDTH = 768
HEADS = 12
LAYERS = 6
MAX_TOKENS = 512
BUCKETS = 256
EPSILON = 1e-7
SCALE = (3 * WIDTH // HEADS) ** -0.5


@cache
def _folder() -> Path:
    return model_folder(ENCODER)


@cache
def tokenizer() -> Tokenizer:
    with reporting_damage(ENCODER, _folder()):
        loaded = Tokenizer.from_file(str(_folder() / "tokenizer.json"))
    loaded.enable_truncation(MAX_TOKENS)
    return loaded


@cache
@torch.inference_mode(False)
def tensors(device: torch.device) -> Tensors:
    """Under BERT's names. On the processor they are mapped, not read, so only the words in use take up memory."""
    with reporting_damage(ENCODER, _folder()):
        saved = load_file(_folder() / "model.safetensors")
    return {name.removeprefix("deberta.").replace("_proj.", "."): each.to(device) for name, each in saved.items()}


def embed(ids: Tensor) -> Tensor:
    weights = tensors(ids.device)
    return layer_norm(weights, "embeddings", EPSILON)(weights["embeddings.word_embeddings.weight"][ids])


def position_scores(depth: int, query: Tensor, key: Tensor) -> Tensor:
    """How each token weighs its distance to each other. Only the distances that occur are multiplied out."""
    as_query, as_key = _positions(depth, key.device)
    index, low, high = _buckets(key.shape[2], key.device)
    index = index.expand(len(key), HEADS, -1, -1)[:, :, : query.shape[2]]
    scores = torch.einsum("bhtd,hpd->bhtp", query, as_key[:, low:high]).gather(-1, index)
    return scores + torch.einsum("bhtd,hpd->bhtp", key, as_query[:, low:high]).gather(-1, index.mT).mT


@cache
def _positions(depth: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Every relative position as a query and as a key, scaled."""
    weights, attention = tensors(device), f"encoder.layer.{depth}.attention.self"
    with torch.inference_mode(False), torch.no_grad():
        relative = layer_norm(weights, "encoder", EPSILON)(weights["encoder.rel_embeddings.weight"])[None]
        as_query, as_key = (
            functional.linear(relative, weights[f"{attention}.{name}.weight"], weights[f"{attention}.{name}.bias"])
            for name in ("query", "key")
        )
        return (split_heads(as_query, HEADS)[0] * SCALE).contiguous(), (
            split_heads(as_key, HEADS)[0] * SCALE
        ).contiguous()


@lru_cache(maxsize=16)
def _buckets(length: int, device: torch.device) -> tuple[Tensor, int, int]:
    """Each pair's bucket, counted from the lowest, and the range of buckets. Far distances share theirs."""
    with torch.inference_mode(False):
        distances, near = torch.arange(length)[:, None] - torch.arange(length), BUCKETS // 2
        far = (distances.abs().clamp(min=near) / near).log() / math.log((MAX_TOKENS - 1) / near) * (near - 1)
        buckets = torch.where(distances.abs() <= near, distances, (far.ceil().long() + near) * distances.sign())
        buckets = (buckets + BUCKETS).clamp(0, 2 * BUCKETS - 1)
        low = int(buckets.min())
        return (buckets - low).to(device), low, int(buckets.max()) + 1
