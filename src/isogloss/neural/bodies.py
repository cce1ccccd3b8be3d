"""Makes a body: from a pretrained model, or from a folder that `Body.save` wrote."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from isogloss.base.checkpoint import ECAPA, WAV2VEC, Checkpoint
from isogloss.neural.body import AudioBody, Body
from isogloss.neural.cnn_lstm import CnnLstmBody
from isogloss.neural.ecapa import EcapaBody, ecapa_config
from isogloss.neural.transformers import (
    STEADY,
    TextBody,
    Wav2VecBody,
    WhisperBody,
    pretrained,
    pretrained_model,
)


def audio_body(checkpoint: Checkpoint, depth: int) -> AudioBody:
    """Its first `depth` layers."""
    if checkpoint.family == ECAPA:
        with checkpoint.reading():
            body = EcapaBody(ecapa_config(checkpoint))
            body.load_state_dict({k: torch.from_numpy(checkpoint[k]) for k in body.state_dict()})
        return body
    if checkpoint.family == "whisper":
        return WhisperBody(_model(checkpoint.name, encoder_layers=depth, decoder_layers=0))
    return Wav2VecBody(_model(checkpoint.name, num_hidden_layers=depth, **STEADY))


def text_body(checkpoint: Checkpoint, depth: int) -> TextBody:
    model = _model(checkpoint.name, num_hidden_layers=depth)
    return TextBody(model, pretrained(AutoTokenizer, checkpoint.name))


def saved_body(folder: Path) -> Body:
    config = json.loads((folder / "config.json").read_bytes())
    family, body = config["model_type"], Body()
    if family == "cnn-lstm":
        body = CnnLstmBody()
    elif family == ECAPA:
        body = EcapaBody(config)
    else:
        model = AutoModel.from_config(AutoConfig.for_model(**config), trust_remote_code=False)
        if family in ("whisper", *WAV2VEC):
            body = WhisperBody(model) if family == "whisper" else Wav2VecBody(model)
        else:
            body = TextBody(model, pretrained(AutoTokenizer, str(folder)))
    body.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
    body.eval()
    return body


def _model(name: str, **settings: Any) -> Any:
    return pretrained_model(AutoModel, name, **settings)
