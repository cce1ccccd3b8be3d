"""Silero's speech detector, v6, rewritten as matrix products.

Its convolutions run over only four time steps, where a dense product is much faster.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from isogloss.audio.vad import Vad
from isogloss.base.arrays import Array
from isogloss.base.cache import cached_graph
from isogloss.base.graph import Graph

WEIGHTS = Path(__file__).with_name("silero.safetensors")
VERSION = 2  # raise it when the weights or their graph change, to retire the cached one
STRIDES = (1, 2, 2, 1)


@cache
def silero_vad() -> Vad:
    return Vad(cached_graph((WEIGHTS.name, VERSION), _build_graph))


def _build_graph() -> bytes:
    """Maps VAD `frames` of shape (n, 576), and the state `h`, `c` to `speech`.

    Saved models hold this graph, so its names stay.
    """
    weights = load_file(WEIGHTS)
    graph = Graph()

    # Four overlapping spectra of each VAD frame, mirrored at its end.
    mirrored = graph("Pad", "frames", [0, 0, 0, 64], mode="reflect")
    pieces = [graph("Slice", mirrored, [at], [at + 256], [1]) for at in range(0, 512, 128)]
    frames = graph("Reshape", graph("Concat", *pieces, axis=1), [-1, 256])
    basis = weights["encoder.feature_extractor.forward_basis_buffer"][:, 0].T
    real, imaginary = (graph("MatMul", frames, half) for half in np.split(basis, 2, axis=1))
    power = graph("Add", graph("Mul", real, real), graph("Mul", imaginary, imaginary))
    value, steps = graph("Reshape", graph("Sqrt", power), [-1, 4 * 129]), 4

    for layer, stride in enumerate(STRIDES):
        matrix = _unrolled(weights[f"encoder.conv_layers.{layer}.weight"], steps, stride)
        steps = -(-steps // stride)
        bias = np.tile(weights[f"encoder.conv_layers.{layer}.bias"], steps)
        value = graph("Relu", graph.linear(value, matrix, bias))

    value = graph(
        "LSTM",
        graph("Reshape", value, [-1, 1, 128]),
        *(weights[f"lstm.{name}"] for name in "WRB"),
        *("", "h", "c"),
        outputs=["states", "next_h", "next_c"],
        hidden_size=128,
    )
    value = graph("Relu", graph("Reshape", value, [-1, 128]))
    last = weights["decoder.conv1d.weight"].reshape(128, 1), weights["decoder.conv1d.bias"]
    graph("Sigmoid", graph.linear(value, *last), outputs=["speech"])
    return graph.serialise(["frames", "h", "c"], ["speech", "next_h", "next_c"])


def _unrolled(kernel: Array, steps: int, stride: int) -> Array:
    """A padded convolution of width 3 over `steps` time steps, as one matrix."""
    outputs, inputs, _ = kernel.shape
    centres = range(0, steps, stride)
    matrix = np.zeros((steps + 2, inputs, len(centres), outputs), np.float32)
    for step, centre in enumerate(centres):
        matrix[centre : centre + 3, :, step] = kernel.T
    return matrix[1:-1].reshape(steps * inputs, -1)
