"""Calibrates the map and its region on held-out scores."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from isogloss.base.arrays import Array, softmax, spread_over
from isogloss.base.sphere import distances_km, least_error, paired_km, to_vectors
from isogloss.heads.calibration import BOUNDS, SURE_SIGMAS, HeldOut, curve_cost, minimise
from isogloss.heads.head import ByDuration, choose_knots, knot_weights
from isogloss.heads.places import COVERAGE, LEAST_GAIN, PlaceHead, Site, evidence
from isogloss.heads.surface import kernels
from isogloss.recipe.settings import PlaceMethod

REACHES = (0.1, 0.2)  # of closeness, as shares of the mean distance between speakers
KIN_REACH = 0.5  # of closeness between sites of one dialect
# Of a site's kernel, as shares of the way to its neighbours.
WIDTHS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4)
SAMPLE = 800  # whole speakers, and as many shorter examples
LOSS_WEIGHT = 8  # makes a group's energy score count about as much as a log loss


class PlaceCalibration:
    """Minimises the energy score, a proper score that grows with the distance from the truth."""

    def __init__(
        self,
        held_out: HeldOut,
        sites: Sequence[Site],
        shares: Array,
        method: PlaceMethod,
        dialects: Array,
    ) -> None:
        """`dialects` has each site's shares of them, if any are known."""
        self._sites, self._method = list(sites), method
        self._vectors = to_vectors([(site.latitude, site.longitude) for site in sites])
        self._between = distances_km(self._vectors, self._vectors)
        self._shares = shares
        self._scale_km = max(float(self._shares @ self._between @ self._shares), 1e-3)

        kinds = np.flatnonzero(held_out.whole), np.flatnonzero(~held_out.whole)
        sample = held_out.select(np.concatenate([k[spread_over(len(k), SAMPLE)] for k in kinds]))
        self._sample, self._means = sample, sample.shares @ self._vectors
        # A held-out site is no candidate on its own map, or the regions would come out too small.
        prior = np.log([site.probability for site in sites])
        self._prior = np.where(sample.shares > 0, prior, -1e4).astype(np.float32)
        self._relative = (self._between / self._scale_km).astype(np.float32)
        if method == "map":
            views = [
                self._standardised(np.exp(-np.minimum(self._relative / r, 30))) for r in REACHES
            ]
            self._scaling = np.mean([scaling for scaling, _ in views], axis=0)
            self._scores = np.mean([scores for _, scores in views], axis=0)
        else:
            rarity = np.sqrt(np.where(shares > 0, shares, 1)) if method == "sites" else 1
            self._scaling = np.eye(len(sites)) / rarity
            self._scores = sample.scores / rarity
        self._evidence = np.asarray(
            evidence(method, self._scores, self._means, self._vectors), "f4"
        )
        self._knots = choose_knots(sample.seconds)
        self._basis = knot_weights(sample.seconds, self._knots)
        self._groups = len(np.unique(sample.groups))
        self._towards_kin: Array | float = 0.0
        if has_kin := method == "map" and dialects.shape[1] > 1:
            kinship = dialects @ dialects.T * np.exp(-self._relative / KIN_REACH)
            kin_scaling, kin_scores = self._standardised(kinship)
            self._towards_kin = kin_scores - self._scores
        bounds = [BOUNDS] * len(self._knots) + [(0, int(has_kin))]
        found, self.loss = minimise(self._cost, np.append(np.ones(len(self._knots)), 0), bounds)
        self._curve, kin = found[:-1], np.float32(found[-1])
        if has_kin:
            self._scaling += kin * (kin_scaling - self._scaling)
            self._scores = self._evidence = self._evidence + kin * self._towards_kin

    def _standardised(self, closeness: Array) -> tuple[Array, Array]:
        """What turns scores for sites into standard scores for closeness, and the sample's.

        Without the standardising, a site with few neighbours could never win. A held-out site
        takes no part in it, or its neighbours would seem less remote than they will to a new one.
        """
        closeness = closeness.astype(np.float32)

        def spread(shares: Array) -> Array:
            variances = shares @ np.square(closeness) - np.square(shares @ closeness)
            return np.asarray(np.sqrt(variances.clip(1e-7)))

        scores = self._sample.scores @ closeness / spread(self._sample.shares)
        return closeness / spread(self._shares), scores.astype(np.float32)

    def _probabilities(self, inverse_temperature: Array, support: Array | None = None) -> Array:
        support = self._evidence if support is None else support
        logits = inverse_temperature.astype(np.float32)[:, None] * support + self._prior
        return softmax(np.maximum(logits, logits.max(axis=1, keepdims=True) - 40))

    def _energy(self, probabilities: Array) -> tuple[Array, Array]:
        """Each example's score, and its gradient by the probabilities."""
        errors, spread = self._relative[self._sample.classes], probabilities @ self._relative
        return (probabilities * (errors - spread / 2)).sum(axis=1), errors - spread

    def _cost(self, values: Array) -> tuple[float, Array]:
        """Of the temperature's curve, and last of the weight of the dialects."""
        curve, support = values[:-1], self._evidence + np.float32(values[-1]) * self._towards_kin
        inverse_temperature = np.exp(self._basis @ curve)
        probabilities = self._probabilities(inverse_temperature, support)
        scores, slopes = self._energy(probabilities)
        slopes = probabilities * (slopes - (probabilities * slopes).sum(axis=1, keepdims=True))
        gradient = np.append(
            (inverse_temperature * (slopes * support).sum(axis=1)) @ self._basis,
            inverse_temperature @ (slopes * self._towards_kin).sum(axis=1),
        )
        bend, bend_gradient = curve_cost(curve)
        return (
            LOSS_WEIGHT * float(scores.mean(dtype=float)) + bend / self._groups,
            LOSS_WEIGHT * gradient / len(scores) + np.append(bend_gradient, 0) / self._groups,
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
