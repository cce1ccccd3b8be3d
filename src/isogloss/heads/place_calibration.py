"""Calibrates the map and its region on held-out scores."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from isogloss.base.arrays import Array, softmax, spread_over
from isogloss.base.sphere import distances_km, least_error, paired_km, to_vectors
from isogloss.heads.calibration import SURE_SIGMAS, HeldOut, curve_cost, minimise
from isogloss.heads.head import ByDuration, choose_knots, knot_weights
from isogloss.heads.places import COVERAGE, LEAST_GAIN, PlaceHead, Site, evidence
from isogloss.heads.surface import kernels
from isogloss.recipe.settings import PlaceMethod

REACHES = (0.1, 0.2)  # of closeness, as shares of the mean distance between speakers
WIDTHS = (
    0.25,
    0.35,
    0.5,
    0.7,
    1.0,
    1.4,
)  # of a site's kernel, as shares of the way to its neighbours
SAMPLE = 800  # whole speakers, and as many shorter examples
LOSS_WEIGHT = 8  # makes a group's energy score count about as much as a log loss


class PlaceCalibration:
    """Minimises the energy score, a proper score that grows with the distance from the truth."""

    def __init__(
        self, held_out: HeldOut, sites: Sequence[Site], shares: Array, method: PlaceMethod
    ) -> None:
        self._sites, self._method = list(sites), method
        self._vectors = to_vectors([(site.latitude, site.longitude) for site in sites])
        self._between = distances_km(self._vectors, self._vectors)
        self._shares = shares
        self._scale_km = max(float(self._shares @ self._between @ self._shares), 1e-3)
        self._scaling = self._closeness() if method == "map" else np.eye(len(sites))
        if method == "sites":
            self._scaling /= np.sqrt(np.where(shares > 0, shares, 1))

        kinds = np.flatnonzero(held_out.whole), np.flatnonzero(~held_out.whole)
        sample = held_out.select(np.concatenate([k[spread_over(len(k), SAMPLE)] for k in kinds]))
        self._sample, self._scores = sample, sample.scores @ self._scaling.astype(np.float32)
        self._means = sample.shares @ self._vectors
        self._evidence = evidence(method, self._scores, self._means, self._vectors).astype(
            np.float32
        )
        # A held-out site is no candidate on its own map, or the regions would come out too small.
        prior = np.log([site.probability for site in sites])
        self._prior = np.where(sample.shares > 0, prior, -1e4).astype(np.float32)
        self._relative = (self._between / self._scale_km).astype(np.float32)
        self._knots = choose_knots(sample.seconds)
        self._basis = knot_weights(sample.seconds, self._knots)
        self._groups = len(np.unique(sample.groups))
        self._curve, self.loss = minimise(self._cost, np.ones(len(self._knots)))

    def _closeness(self) -> Array:
        """Turns scores for sites into standard scores for closeness to each site.

        Without the standardising, a site with few neighbours could never win.
        """
        total = np.zeros_like(self._between)
        for reach in REACHES:
            closeness = np.exp(-np.minimum(self._between / (reach * self._scale_km), 30))
            variance = self._shares @ np.square(closeness - self._shares @ closeness)
            total += closeness / np.sqrt(variance + 1e-9)
        return total / len(REACHES)

    def _probabilities(self, inverse_temperature: Array) -> Array:
        logits = inverse_temperature.astype(np.float32)[:, None] * self._evidence + self._prior
        return softmax(np.maximum(logits, logits.max(axis=1, keepdims=True) - 40))

    def _energy(self, probabilities: Array) -> tuple[Array, Array]:
        """Each example's score, and its gradient by the probabilities."""
        errors, spread = self._relative[self._sample.classes], probabilities @ self._relative
        return (probabilities * (errors - spread / 2)).sum(axis=1), errors - spread

    def _cost(self, curve: Array) -> tuple[float, Array]:
        inverse_temperature = np.exp(self._basis @ curve)
        probabilities = self._probabilities(inverse_temperature)
        scores, slopes = self._energy(probabilities)
        slopes -= (probabilities * slopes).sum(axis=1, keepdims=True)
        gradient = (
            inverse_temperature * (probabilities * slopes * self._evidence).sum(axis=1)
        ) @ self._basis
        bend, bend_gradient = curve_cost(curve)
        return (
            LOSS_WEIGHT * float(scores.mean(dtype=float)) + bend / self._groups,
            LOSS_WEIGHT * gradient / len(scores) + bend_gradient / self._groups,
        )

    def _trust(self) -> float:
        """From 1 down to 0, as the gain over not listening could more easily be luck."""
        inverse_temperature = np.exp(self._basis @ self._curve)
        heard, unheard = (
            self._energy(self._probabilities(s))[0]
            for s in (inverse_temperature, 0 * inverse_temperature)
        )
        groups = np.unique(self._sample.groups, return_inverse=True)[1]
        gains = np.bincount(groups, unheard - heard) / np.bincount(groups)
        certainty = max(gains.mean(), 1e-9) ** 2 * (len(gains) - 1) / (gains.var() + 1e-18)
        return float(max(1 - 2 / max(certainty, 1e-9), 0))

    def _bandwidths(self, probabilities: Array) -> Array:
        """The widths under which the held-out truths are likeliest."""
        neighbours = np.sort(self._between, axis=1)[:, 1:4].mean(axis=1)
        neighbours = np.maximum(neighbours, self._scale_km / 50 + 0.1)
        misses = self._between[self._sample.classes]

        def likelihood(widths: Array) -> float:
            return float(
                np.log((probabilities * kernels(misses, widths) / widths**2).sum(axis=1)).sum()
            )

        return np.asarray(max((share * neighbours for share in WIDTHS), key=likelihood))

    def _region_mass(self, head: PlaceHead, probabilities: Array) -> ByDuration:
        """A conformal quantile at each knot, from the examples of about that duration."""
        surface, sample = head.surface, self._sample
        at_truth = surface.density_at(probabilities, self._vectors[sample.classes])
        needed = surface.mass_above(surface.densities(probabilities), at_truth)
        masses = []
        for nearness in self._basis.T + 1e-3:
            groups = np.bincount(sample.groups, nearness)
            level = min(COVERAGE * (1 + (groups @ groups) / groups.sum() ** 2), 1)
            masses.append(
                float(np.quantile(needed, level, weights=nearness, method="inverted_cdf"))
            )
        return ByDuration(self._knots.tolist(), masses)

    def finish(self) -> tuple[PlaceHead, Array, dict[str, float]]:
        """The head, the matrix that turns ridge scores into its scores, and its held-out score."""
        trust = self._trust() if self._method == "map" else 1.0
        inverse_temperature = ByDuration(
            self._knots.tolist(), (trust * np.exp(self._curve)).tolist()
        )
        probabilities = self._probabilities(inverse_temperature(self._sample.seconds))
        mean, widths = (
            (self._shares @ self._vectors).tolist(),
            self._bandwidths(probabilities).tolist(),
        )
        head = PlaceHead(
            self._method,
            self._sites,
            mean,
            widths,
            ByDuration([1], [COVERAGE]),
            inverse_temperature,
        )
        head = replace(head, region_mass=self._region_mass(head, probabilities))

        whole = self._sample.whole
        truth = self._vectors[self._sample.classes[whole]]
        errors = paired_km(
            head.points(self._scores[whole], probabilities[whole], self._means[whole]), truth
        )
        centres = least_error(softmax(self._prior[whole].astype(float)), self._vectors)
        baseline = paired_km(centres, truth)
        groups = np.unique(self._sample.groups[whole], return_inverse=True)[1]
        gains = np.bincount(groups, (1 - LEAST_GAIN) * baseline - errors) / np.bincount(groups)
        beats = trust > 0 and gains.mean() > SURE_SIGMAS * gains.std() / np.sqrt(len(gains))
        score = {
            "speakers": len(errors),
            "mean_km": float(errors.mean()),
            "median_km": float(np.median(errors)),
            "baseline_km": float(baseline.mean()),
        }
        return replace(head, failed=not beats), self._scaling, score
