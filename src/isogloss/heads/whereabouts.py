"""Says in words where a predicted place is."""

import math

from isogloss.base import towns
from isogloss.base.sphere import paired_km, to_vectors
from isogloss.base.wording import percent
from isogloss.heads.places import Place


def whereabouts(place: Place) -> str:
    """The vaguer the answer, the larger the town that names it."""
    return towns.whereabouts(place.latitude, place.longitude, min(_radius_km(place) / 8, 40))


def nearest_in_sound(place: Place) -> str:
    """The likeliest sites, and why the best guess may lie elsewhere."""
    if not place.sites:
        return ""
    best, *others = place.sites[:3]
    rest = " and ".join(f"{site.site} ({percent(site.probability)})" for site in others)
    said = f"The site nearest in sound is {best.site} ({percent(best.probability)}), then {rest}."
    km = float(paired_km(*to_vectors([(at.latitude, at.longitude) for at in (best, place)])))
    if km < max(_radius_km(place) / 10, 1):
        return said
    return (
        f"{said} The best guess lies {km:,.0f} km from the first, because it weighs all the sites "
        "so as to miss by least, and many less likely ones can outweigh it."
    )


def _radius_km(place: Place) -> float:
    return math.sqrt(place.region.area_km2 / math.pi)
