"""The dense layers of a network. `xp` is NumPy for predicting, or PyTorch for gradients."""

from collections.abc import Callable, Iterable
from typing import Any

from isogloss.base.arrays import Array
from isogloss.recipe.settings import Activation

LEAK = 0.3  # Keras's, which Fischbach's pipeline uses


def dense(
    xp: Any,
    value: Any,
    layers: Iterable[tuple[Any, Any]],
    activation: Activation,
    dropout: Callable[[Any], Any] = lambda value: value,
    observe: Callable[[Any], object] = lambda _: None,
) -> Any:
    """`layers` are weights of shape (outputs, inputs), with their biases.

    `observe` sees each hidden layer's outputs before the activation.
    """
    *hidden, last = layers
    for weights, biases in hidden:
        observe(value := value @ weights.T + biases)
        leaked = (LEAK if activation == "leaky_relu" else 0) * value
        value = dropout(
            xp.tanh(value) if activation == "tanh" else xp.where(value > 0, value, leaked)
        )
    return (value if hidden else dropout(value)) @ last[0].T + last[1]


def normalised_outputs(xp: Any, outputs: Any, spans: Array) -> Any:
    """Each target's logits become probabilities, unless it regresses."""
    parts = []
    for start, end, regresses in spans.tolist():
        part = outputs[..., start:end]
        odds = xp.exp(part - xp.amax(part, axis=-1, keepdims=True))
        parts.append(part if regresses else odds / odds.sum(axis=-1, keepdims=True))
    return xp.concatenate(parts, axis=-1)
