"""The examples' features, in blocks that take little memory and multiply fast."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from isogloss.base.arrays import Array
from isogloss.base.cache import cached_graph
from isogloss.base.graph import Graph
from isogloss.base.runtime import open_session
from isogloss.base.threads import parallel

STEPS = 90  # on each side of zero. Without VNNI, x86 adds two products in 16 bits.
ROWS, COLUMNS = 400, 2048  # at once
COMMON = 0.04  # a feature of this share of the examples multiplies faster as a dense column


class QuantisedMatrix:
    """A byte a feature. It adds under 1% of noise, which the ridge's penalty dwarfs."""

    def __init__(self, count: int, width: int) -> None:
        self._steps, self._scales = np.empty((count, width), np.uint8), np.empty(count, np.float32)

    def put(self, at: int, values: Array) -> None:
        self._scales[at] = max(np.abs(values).max(), 1e-12) / STEPS
        self._steps[at] = values / self._scales[at] + np.float32(STEPS + 0.5)

    def gram(self) -> Array:
        steps, scales, product = self._steps, self._scales, _integer_product()
        gram = np.empty((len(steps), len(steps)), np.float32)

        def fill(start: int) -> None:
            own = slice(start, start + ROWS)
            signed = np.ascontiguousarray((steps[own] - STEPS).view(np.int8).T)
            (part,) = product.run(None, {"steps": steps[start:], "signed": signed})
            gram[start:, own] = part * np.outer(scales[start:], scales[own])
            gram[own, start:] = gram[start:, own].T

        list(parallel(fill, range(0, len(steps), ROWS)))
        return gram

    def sums(self, weights: Array) -> Array:
        """`weights @ features`."""
        scaled = weights * self._scales
        sums = np.empty((len(weights), self._steps.shape[1]), np.float32)
        for part in (slice(at, at + COLUMNS) for at in range(0, sums.shape[1], COLUMNS)):
            sums[:, part] = scaled @ (self._steps[:, part] - np.float32(STEPS))
        return sums


class SparseMatrix:
    """Exact, and without its zeros."""

    def __init__(self, count: int, width: int) -> None:
        self._shape, self._rows = (count, width), list[Any]([None]) * count

    def put(self, at: int, values: Array) -> None:
        columns = np.flatnonzero(values != 0).astype(np.int32)
        self._rows[at] = values[columns].astype(np.float32), columns

    @cached_property
    def matrix(self) -> csr_array:
        """Once every row is put."""
        (values, columns), self._rows = zip(*self._rows, strict=True), []
        ends = np.cumsum([0, *map(len, columns)])
        ends = ends.astype(np.int32) if ends[-1] < 2**31 else ends
        return csr_array((np.concatenate(values), np.concatenate(columns), ends), self._shape)

    def gram(self) -> Array:
        columns = self.matrix.tocsc()
        common = np.diff(columns.indptr) > COMMON * self._shape[0]
        rare = columns[:, np.flatnonzero(~common)]
        gram: Array = (rare @ rare.T).toarray(order="C")
        for chosen in np.array_split(np.flatnonzero(common), common.sum() // COLUMNS + 1):
            dense = columns[:, chosen].toarray()
            gram += dense @ dense.T
        return gram

    def sums(self, weights: Array) -> Array:
        return np.asarray(weights @ self.matrix)


type Matrix = QuantisedMatrix | SparseMatrix


def centred_gram(block: Matrix) -> Array:
    gram = block.gram()
    gram -= gram.mean(axis=0, dtype=float).astype(np.float32)
    gram -= gram.mean(axis=1, dtype=float, keepdims=True).astype(np.float32)
    return gram


@cache
def _integer_product() -> Any:
    def build() -> bytes:
        graph = Graph()
        product = graph("MatMulInteger", "steps", "signed", np.uint8(STEPS))
        floats = graph("Cast", product, to=1)
        return graph.serialise({"steps": np.uint8, "signed": np.int8}, [floats])

    return open_session(cached_graph(("product", STEPS), build))
