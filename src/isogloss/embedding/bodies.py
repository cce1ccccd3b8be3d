"""Makes a network's body: as a recipe asks, or from a folder that `Body.save` wrote."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import safetensors.torch

from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.encoders.building import open_checkpoint
from isogloss.encoders.registry import BY_MODEL_TYPE
from isogloss.neural.body import Body
from isogloss.neural.cnn_lstm import CnnLstmBody
from isogloss.neural.transformers import TextBody, base_model, blank_model
from isogloss.recipe.settings import Recipe


def pretrained_body(recipe: Recipe) -> Callable[[], Body]:
    """Checks the checkpoint now. Its weights are loaded only by the call."""
    if recipe.hears != "text":
        family, checkpoint, settings = open_checkpoint(recipe.encoder)
        return partial(family.pretrained, checkpoint, settings.layers[-1])
    name, checkpoint = recipe.encoder.name, Checkpoint(recipe.encoder.name)
    if checkpoint.model_type in BY_MODEL_TYPE:
        raise InputError(f"{name} hears audio. For text, name a model such as BERT.")
    depth = recipe.encoder.for_depth(checkpoint.depth).layers[-1]
    return lambda: TextBody(base_model(name, num_hidden_layers=depth), name)


def new_body(recipe: Recipe) -> Body:
    assert recipe.network
    body = CnnLstmBody() if recipe.network.body == "cnn-lstm" else pretrained_body(recipe)()
    body.statistics = recipe.pools_statistics
    body.freeze(recipe.training.frozen_layers)
    return body


def saved_body(folder: Path, recipe: Recipe) -> Body:
    config, body = json.loads((folder / "config.json").read_bytes()), Body()
    if config["model_type"] == "cnn-lstm":
        body = CnnLstmBody()
    elif family := BY_MODEL_TYPE.get(config["model_type"]):
        body = family.blank(config)
    else:
        body = TextBody(blank_model(config), str(folder))
    body.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
    body.statistics = recipe.pools_statistics
    body.eval()
    return body
