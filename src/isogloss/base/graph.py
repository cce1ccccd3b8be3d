"""Writes an ONNX graph as a series of function calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError

MOST_BYTES = 2_100_000_000
RUNTIME_OPERATORS = {
    "DynamicQuantizeLSTM",
    "DynamicQuantizeMatMul",
    "FastGelu",
    "MultiHeadAttention",
}


def quantised(weight: Array) -> tuple[Array, Array]:
    """In int8, with a scale for each column."""
    # Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which 8 would overflow.
    scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 63
    return np.round(weight / scale).astype(np.int8), scale


class Graph:
    """Values are named by strings. Any other argument of an operator becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[tuple[str, list[str], Sequence[str], dict[str, Any]]] = []
        self._constants: dict[str, Array] = {}

    def __call__(
        self, operator: str, *arguments: Any, outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        outputs = outputs or [f"value{len(self._nodes)}"]
        attributes["domain"] = "com.microsoft" if operator in RUNTIME_OPERATORS else ""
        self._nodes.append((operator, list(map(self._name, arguments)), outputs, attributes))
        return outputs[0]

    def _name(self, argument: Any) -> str:
        if isinstance(argument, str):
            return argument
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(argument)
        return name

    def linear(self, value: str, weight: Array, bias: Array, *, int8: bool = False) -> str:
        """`value @ weight + bias`."""
        if not int8:
            return self("Add", self("MatMul", value, weight), bias)
        return self("DynamicQuantizeMatMul", value, *quantised(weight), "", bias)

    def linear_by_row(self, value: str, weight: Array, bias: Array) -> str:
        """In int8, with a scale for each row, so that a loud frame costs a quiet one nothing."""
        lengths = self("Add", self("ReduceL2", value, axes=[-1]), np.float32(1e-9))
        product = self.linear(self("Div", value, lengths), weight, 0 * bias, int8=True)
        product = self("Mul", product, lengths)
        return self("Add", product, bias) if bias.any() else product

    def serialise(
        self,
        inputs: Sequence[str] | Mapping[str, DTypeLike],
        outputs: Sequence[str],
        notes: dict[str, str] | None = None,
    ) -> bytes:
        """All outputs are float32, as are inputs whose type is not given."""
        from onnx import helper, numpy_helper

        def described(name: str) -> Any:
            kind = inputs.get(name, "f4") if isinstance(inputs, Mapping) else "f4"
            number = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
            return helper.make_tensor_value_info(name, number, None)

        if sum(array.nbytes for array in self._constants.values()) > MOST_BYTES:
            raise InputError("The model is over ONNX's 2 GB. Use int8, or lower `encoder.layers`.")
        graph = helper.make_graph(
            [helper.make_node(operator, a, b, **more) for operator, a, b, more in self._nodes],
            "isogloss",
            list(map(described, inputs)),
            list(map(described, outputs)),
            [numpy_helper.from_array(array, name) for name, array in self._constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        helper.set_model_props(model, notes or {})
        return bytes(model.SerializeToString())
