"""A body with dense layers, and its loss on several targets."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from isogloss.base.arrays import Array
from isogloss.neural.body import Body
from isogloss.neural.dense import dense
from isogloss.recipe.settings import Network

one_at_a_time = threading.Lock()  # PyTorch already uses every core


class Classifier(nn.Module):
    """Each target has a span of the outputs: logits for its classes, or numbers to regress."""

    def __init__(self, body: Body, settings: Network, sizes: Sequence[int]) -> None:
        super().__init__()
        self.body, self.sizes = body, list(sizes)
        widths = [body.width * (1 + body.statistics), *settings.hidden, sum(sizes)]
        self.linears = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.settings, self.dropout = settings, nn.Dropout(settings.dropout)

    def forward(self, *batch: torch.Tensor) -> torch.Tensor:
        """A batch is the body's arguments, then each target's truths and their weights."""
        count, layers = 2 * len(self.sizes), [(one.weight, one.bias) for one in self.linears]
        settings, hidden, value = self.settings, list[Any](), self.body(*batch[:-count])
        value = dense(torch, value, layers, settings.activation, self.dropout, hidden.append)
        outputs, loss = value.float().split(self.sizes, 1), value.new_zeros((), dtype=torch.float32)
        for (weights, _), own in zip(layers, hidden, strict=False):  # as Keras counts them
            loss += settings.l2 * weights.square().sum() + settings.l1 * own.abs().sum(1).mean()
        for output, truth, weight in zip(
            outputs, batch[-count::2], batch[1 - count :: 2], strict=True
        ):
            if truth.is_floating_point():
                loss += (weight * (output - truth).square().sum(dim=1)).mean()
            else:
                loss += (
                    weight * nn.functional.cross_entropy(output, truth, reduction="none")
                ).mean()
        return loss

    def layers(self) -> list[tuple[Array, Array]]:
        """The dense layers' weights, of shape (outputs, inputs), and biases."""
        return [
            (one.weight.detach().cpu().numpy(), one.bias.detach().cpu().numpy())
            for one in self.linears
        ]


def embed(body: Body, one: Any) -> Array:
    """One window alone, so that no other can affect it."""
    device = next(body.parameters()).device
    with one_at_a_time, torch.inference_mode():
        vector: Array = body(*(part.to(device) for part in body.collate([one])))[0].cpu().numpy()
    return vector
