"""Converts Resemblyzer's speaker encoder: python scripts/make_voice_weights.py pretrained.pt

The file is in the wheel of Resemblyzer 0.1.4 (Apache-2.0). Needs PyTorch.
"""

import sys

import torch
from safetensors.numpy import save_file

from isogloss.diarization.speaker_embedding import WEIGHTS

state = torch.load(sys.argv[1], map_location="cpu", weights_only=True)["model_state"]
save_file({k: v.half().numpy() for k, v in state.items() if "similarity" not in k}, WEIGHTS)
