"""Writes an ONNX graph as a series of function calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError

MOST_BYTES = 2_100_000_000
RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention"}


class Graph:
    """Values are named by strings. Any other argument of an operator becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(
        self, operator: str, *arguments: Any, outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        outputs = outputs or [f"value{len(self.nodes)}"]
        domain = "com.microsoft" if operator in RUNTIME_OPERATORS else ""
        inputs = [self._name(argument) for argument in arguments]
        self.nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))
        return outputs[0]

    def _name(self, argument: Any) -> str:
        if isinstance(argument, str):
            return argument
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(argument), name))
        return name

    def linear(self, value: str, weight: Array, bias: Array, *, int8: bool = False) -> str:
        """`value @ weight + bias`."""
        if not int8:
            return self("Add", self("MatMul", value, weight), bias)
        # Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which 8 would overflow.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 63
        steps = np.round(weight / scale).astype(np.int8)
        return self("DynamicQuantizeMatMul", value, steps, scale, "", bias)

    def linear_by_row(self, value: str, weight: Array, bias: Array) -> str:
        """In int8, with a scale for each row, so that a loud frame costs a quiet one nothing."""
        lengths = self("Add", self("ReduceL2", value, axes=[-1]), np.float32(1e-9))
        product = self.linear(self("Div", value, lengths), weight, 0 * bias, int8=True)
        product = self("Mul", product, lengths)
        return self("Add", product, bias) if bias.any() else product

    def serialise(
        self, inputs: Sequence[str], outputs: Sequence[str], notes: dict[str, str] | None = None
    ) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (inputs, outputs)
        ]
        if sum(len(constant.raw_data) for constant in self.constants) > MOST_BYTES:
            raise InputError("The model is over ONNX's 2 GB. Use int8, or lower `encoder.layers`.")
        graph = helper.make_graph(self.nodes, "isogloss", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        helper.set_model_props(model, notes or {})
        return bytes(model.SerializeToString())
