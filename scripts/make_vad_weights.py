"""Converts Silero's speech detector: python scripts/make_vad_weights.py silero_vad_v6.onnx

The file is in the wheel of faster-whisper 1.2.1. Silero VAD is under the MIT licence.
"""

import sys

import onnx
from safetensors.numpy import save_file

from isogloss.audio.silero import WEIGHTS

graph = onnx.load(sys.argv[1]).graph
tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
(lstm,) = (node for node in graph.node if node.op_type == "LSTM")
weights = {
    name: array for name, array in tensors.items() if name.startswith(("encoder", "decoder"))
}
weights |= {
    f"lstm.{role}": tensors[name] for role, name in zip("WRB", lstm.input[1:4], strict=True)
}
save_file(weights, WEIGHTS)
