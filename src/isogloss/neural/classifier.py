"""A body with dense layers, and its loss on several targets."""

import threading
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from isogloss.base.arrays import Array
from isogloss.neural.body import Body
from isogloss.neural.settings import LEAK, Network

ACTIVATIONS = {"leaky_relu": partial(nn.LeakyReLU, LEAK), "relu": nn.ReLU, "tanh": nn.Tanh}

one_at_a_time = threading.Lock()  # PyTorch already uses every core


class Classifier(nn.Module):
    """Each target has a span of the outputs: logits for its classes, or numbers to regress."""

    def __init__(self, body: Body, settings: Network, sizes: Sequence[int]) -> None:
        super().__init__()
        self.body, self.sizes = body, list(sizes)
        widths = [body.width * (1 + body.statistics), *settings.hidden]
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            activation = ACTIVATIONS[settings.activation]()
            layers += [nn.Linear(inputs, outputs), activation, nn.Dropout(settings.dropout)]
        layers = layers or [nn.Dropout(settings.dropout)]
        self.dense = nn.Sequential(*layers, nn.Linear(widths[-1], sum(sizes)))

    @classmethod
    def of(cls, body: Body, settings: Network, layers: Sequence[tuple[Array, Array]]) -> Classifier:
        """A trained one again, from what `layers` gave."""
        with torch.random.fork_rng([]):
            network = cls(body, settings, [len(layers[-1][1])])
        linear = (layer for layer in network.dense if isinstance(layer, nn.Linear))
        for layer, (weights, biases) in zip(linear, layers, strict=True):
            layer.weight.data, layer.bias.data = torch.tensor(weights), torch.tensor(biases)
        network.eval()
        return network

    def forward(self, *batch: torch.Tensor) -> torch.Tensor:
        """A batch is the body's arguments, then each target's truths and their weights."""
        count = 2 * len(self.sizes)
        outputs, loss = self.dense(self.body(*batch[:-count])).float().split(self.sizes, 1), 0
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
        linear = (layer for layer in self.dense if isinstance(layer, nn.Linear))
        return [
            (one.weight.detach().cpu().numpy(), one.bias.detach().cpu().numpy()) for one in linear
        ]


def embed(body: Body, one: Any) -> Array:
    """One window alone, so that no other can affect it."""
    device = next(body.parameters()).device
    with one_at_a_time, torch.inference_mode():
        vector: Array = body(*(part.to(device) for part in body.collate([one])))[0].cpu().numpy()
    return vector
