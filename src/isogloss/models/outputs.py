"""What a network is taught of a target, and how its outputs become calibrated scores."""

from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.sphere import to_vectors
from isogloss.models.calibration import HeldOut
from isogloss.models.card import TargetFit
from isogloss.models.examples import Examples
from isogloss.models.reader import Reader
from isogloss.models.recipe import Recipe
from isogloss.models.targets import Classes


@dataclass(frozen=True)
class Output:
    """One target's span of the network's outputs."""

    classes: Classes
    truths: Array  # each row's class, or its place as three standardised numbers
    weights: Array  # each row's in the loss
    shares: Array  # the classes' in that loss
    scores: Array  # (classes, outputs) and (classes,): from outputs to scores as a ridge gives them
    offsets: Array

    @classmethod
    def of(cls, classes: Classes, taught: Array, regresses: bool) -> Output:
        """`taught` is how many windows of each row are trained on."""
        known, numbers = classes.numbers >= 0, classes.numbers.clip(0)
        shares = np.bincount(numbers, taught * known, len(classes.names))
        if not shares.any():
            raise InputError("Too few training speakers are left to learn from. Add more.")
        shares, weights = shares / shares.sum(), known.astype(np.float32)
        if regresses:
            sites = to_vectors([(site.latitude, site.longitude) for site in classes.sites])
            offsets = sites - shares @ sites
            spread = np.sqrt(shares @ np.square(offsets).sum(axis=1)) + 1e-9
            truths = (offsets / spread).astype(np.float32)[numbers]
            return cls(
                classes, truths, weights, shares, spread * np.linalg.pinv(sites).T, 0 * shares
            )
        if not classes.sites:  # every label counts alike
            even = (shares > 0) / np.count_nonzero(shares)
            weights, shares = weights * (even / shares.clip(1e-9)).astype(np.float32)[numbers], even
        return cls(classes, numbers, weights, shares, np.eye(len(shares)), -shares)

    def reader(
        self, examples: Examples, groups: Array, span: slice, recipe: Recipe
    ) -> tuple[Reader, TargetFit]:
        numbers = self.classes.numbers[examples.rows]
        outputs = examples.matrix.toarray()
        scores = outputs[:, span] @ self.scores.T + self.offsets
        shares = np.broadcast_to(self.shares, scores.shape)
        facts = numbers, groups[examples.rows], examples.seconds, examples.whole
        held_out = HeldOut(scores, shares, *facts).select(numbers >= 0)
        head, scaling, score = self.classes.calibrate(held_out, self.shares, recipe.places).finish()
        weights = np.zeros((len(self.scores), outputs.shape[1]), np.float32)
        weights[:, span] = scaling.T @ self.scores
        return Reader(head, weights, (self.offsets @ scaling).astype(np.float32)), TargetFit(score)
