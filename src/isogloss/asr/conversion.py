"""Writes a Whisper checkpoint of transformers in CTranslate2's form, with no need of PyTorch."""

import json
import shutil
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer

from isogloss.asr.padded_encoder import NARROWEST, write_encoder
from isogloss.asr.prompt import PROMPT, generation_settings, prompt_of
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.base.hub import fetch

# By the size of the vocabulary.
ORIGINALS = {
    51_864: "openai/whisper-tiny.en",
    51_865: "openai/whisper-base",
    51_866: "openai/whisper-large-v3",
}


def convert_whisper(checkpoint: Checkpoint, folder: Path, int8: bool) -> None:
    config = checkpoint.config | generation_settings(checkpoint)
    sizes = (
        "encoder_layers",
        "encoder_attention_heads",
        "decoder_layers",
        "decoder_attention_heads",
    )
    spec = WhisperSpec(*(config[size] for size in sizes))
    for side in ("encoder", "decoder"):
        _fill(getattr(spec, side), checkpoint, side)
    for name in ("conv1", "conv2"):
        _linear(getattr(spec.encoder, name), checkpoint, f"encoder.{name}")
    words = checkpoint["decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = words
    spec.decoder.projection.weight = words

    try:
        tokenizer = fetch(checkpoint.name, "tokenizer.json")
    except InputError:  # fine-tuned checkpoints often lack it
        tokenizer = fetch(ORIGINALS.get(len(words), checkpoint.name), "tokenizer.json")
    vocabulary = Tokenizer.from_file(str(tokenizer)).get_vocab()
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)[: len(words)]
    spec.register_vocabulary(
        tokens + [f"<|{n / 50:.2f}|>" for n in range(len(words) - len(tokens))]
    )
    layers, heads = (config[size] for size in sizes[2:])
    aligning = [pair for pair in config.get("alignment_heads") or () if pair[0] < layers]
    spec.config.alignment_heads = aligning or list(
        product(range(layers // 2, layers), range(heads))
    )
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    first, last = vocabulary["<|startoftranscript|>"] + 1, vocabulary["<|translate|>"]
    spec.config.lang_ids = list(range(first, last))
    spec.validate()
    spec.optimize("int8" if int8 else None)
    spec.save(str(folder))
    if int8 and config["d_model"] >= NARROWEST:
        write_encoder(checkpoint, folder)
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
    (folder / PROMPT).write_text(json.dumps(prompt_of(checkpoint)))


def _fill(spec: Any, weights: Checkpoint, side: str) -> None:
    spec.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
    _norm(spec.layer_norm, weights, f"{side}.layer_norm")
    for index, layer in enumerate(spec.layer):
        name = f"{side}.layers.{index}"
        attentions = [(layer.self_attention, f"{name}.self_attn", ["qkv", ["out"]])]
        if side == "decoder":
            attentions.append((layer.attention, f"{name}.encoder_attn", ["q", "kv", ["out"]]))
        for attention, prefix, fused in attentions:
            _norm(attention.layer_norm, weights, f"{prefix}_layer_norm")
            for linear, parts in zip(attention.linear, fused, strict=True):
                _linear(linear, weights, *(f"{prefix}.{part}_proj" for part in parts))
        _norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")
        _linear(layer.ffn.linear_0, weights, f"{name}.fc1")
        _linear(layer.ffn.linear_1, weights, f"{name}.fc2")


def _linear(spec: Any, weights: Checkpoint, *names: str) -> None:
    matrices = [weights[f"{name}.weight"] for name in names]
    spec.weight = np.concatenate(matrices)
    spec.bias = np.concatenate(
        [
            weights[f"{name}.bias"] if f"{name}.bias" in weights else np.zeros(len(matrix), "f4")
            for name, matrix in zip(names, matrices, strict=True)
        ]
    )


def _norm(spec: Any, weights: Checkpoint, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
