"""Reads a place, a map and a region from a model's scores."""

from collections.abc import Sequence
from copy import replace
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from isogloss.base.arrays import Array, softmax, unit_length
from isogloss.base.sphere import distances_km, least_error, to_positions, to_vectors
from isogloss.embedding.embedder import Embedding
from isogloss.heads.head import ByDuration, Head, two_origins
from isogloss.heads.surface import Surface
from isogloss.recipe.settings import PlaceMethod

COVERAGE = 0.9
LEAST_GAIN = 0.01  # of the centre's error. A map that only wavers about the centre gains less.
LIKELIEST = 5
TWO_HOMES = 0.02  # how likely two origins are, before listening


class Site(Struct, frozen=True):
    site: str
    latitude: float
    longitude: float
    probability: float


class Region(Struct, frozen=True):
    """Where the density, in probability per square kilometre, is at least `edge_density`."""

    coverage: float
    area_km2: float
    edge_density: float


class Place(Struct, frozen=True):
    latitude: float
    longitude: float
    region: Region
    sites: list[Site]  # all of them, the likeliest first; none if the map failed its test


class PlaceHead(Head, frozen=True, dict=True, tag="place"):
    method: PlaceMethod
    sites: list[Site]  # with their shares of the training speakers
    mean: list[float]  # of the training examples' unit vectors
    bandwidths_km: list[float]
    region_mass: ByDuration  # the share of a map that holds the truth nine times in ten
    inverse_temperature: ByDuration = field(name="sharpness")

    @property
    def names(self) -> list[str]:
        return [site.site for site in self.sites]

    @cached_property
    def positions(self) -> Array:
        return np.array([(site.latitude, site.longitude) for site in self.sites])

    @cached_property
    def vectors(self) -> Array:
        return to_vectors(self.positions)

    @cached_property
    def shares(self) -> Array:
        return np.array([site.probability for site in self.sites])

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.positions, np.array(self.bandwidths_km))

    @cached_property
    def centre(self) -> Array:
        """The best answer for someone who has not listened."""
        return np.asarray(least_error(self.shares[None], self.vectors)[0])

    def read(self, embeddings: Sequence[Embedding]) -> tuple[Array, Array]:
        scores, probabilities = super().read(embeddings)
        for at, embedding in enumerate(embeddings):
            if self.method == "map" and embedding.count > 1:
                vectors, seconds = embedding.windows
                windows = self.probabilities(self.scores(vectors, seconds), seconds)
                mixed, both = two_origins(windows, self.shares, TWO_HOMES)
                probabilities[at] += mixed * (both - probabilities[at])
        return scores, probabilities

    def probabilities(self, scores: Array, seconds: Array) -> Array:
        """(examples, sites)."""
        support = evidence(self.method, scores, np.array(self.mean), self.vectors)
        return softmax(self.inverse_temperature(seconds)[:, None] * support + np.log(self.shares))

    def points(self, scores: Array, probabilities: Array, mean: Array | None = None) -> Array:
        if self.method == "regression":
            return unit_length(scores @ self.vectors + (self.mean if mean is None else mean))
        if self.method == "sites":
            return np.asarray(self.vectors[probabilities.argmax(axis=1)])
        return least_error(probabilities, self.vectors)

    def regions(self, probabilities: Array, seconds: Array) -> tuple[Array, Array]:
        return self.surface.regions(
            self.surface.densities(probabilities), self.region_mass(seconds)
        )

    def answer(self, embedding: Embedding) -> Place:
        (scores, probabilities), seconds = self.read([embedding]), np.array([embedding.seconds])
        if self.failed:  # what it heard is no evidence
            probabilities = self.shares[None]
        ((latitude, longitude),) = to_positions(self.points(scores, probabilities)).tolist()
        (edge,), (area,) = self.regions(probabilities, seconds)
        sites = [
            replace(self.sites[at], probability=float(probabilities[0, at]))
            for at in np.argsort(-probabilities[0], kind="stable")
            if not self.failed
        ]
        return Place(latitude, longitude, Region(COVERAGE, float(area), float(edge)), sites)

    def map_of(self, place: Place) -> Array:
        """An answer's density on the surface's grid, of shape (latitudes, longitudes)."""
        by_name = {site.site: site.probability for site in place.sites or self.sites}
        densities = self.surface.densities(np.array([[by_name[name] for name in self.names]]))
        return densities.reshape(len(self.surface.latitudes), -1)


def evidence(method: PlaceMethod, scores: Array, mean: Array, sites: Array) -> Array:
    """How much the scores speak for each site."""
    if method != "regression":
        return scores
    point = unit_length(scores @ sites + mean)
    return np.asarray(-3 * distances_km(point, sites) / distances_km(sites, sites).mean())
