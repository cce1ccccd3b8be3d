"""An atlas's methods paragraph, from what really ran."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from isogloss.base import hub
from isogloss.base.wording import listing
from isogloss.corpus.items import WORD_S
from isogloss.dialectometry.areas import DRAWS, NOISE
from isogloss.dialectometry.atlas import Atlas
from isogloss.dialectometry.distances import NEIGHBOURS, POOLED, READY, WARPED
from isogloss.dialectometry.tokens import COMPONENTS, SILENCE_DB
from isogloss.recipe.settings import Recipe
from isogloss.report.methods import encoding

MEASURING = {
    POOLED: "Each speaker's frames were pooled into mean offsets from sound units found by "
    "k-means, "
    "and reduced to at most 64 principal components. Speakers were compared by cosine distance.",
    WARPED: f"Words were trimmed at {SILENCE_DB} dB under their peak. Frames lost their speaker's "
    "mean, "
    f"and were whitened in at most {COMPONENTS} principal components. Recordings of one item were "
    "compared by dynamic time warping with cosine cost (after Bartelds and Wieling, 2022), and "
    f"repeats were averaged. For an item of over {WORD_S} s, that was averaged with the distance "
    "between the speakers' pooled sound units.",
    "plain": "Transcriptions of one item were compared by their edit distance in characters, over "
    "the longer one's length. Each variant met the other speaker's nearest.",
    "sounds": "Transcriptions of one item were compared by their edit distance in phonetic "
    "features, "
    "four for each sound and one for each diacritic, over the longer one's length. Each variant "
    "met "
    "the other speaker's nearest.",
    READY: "The differences between the sites were given.",
}


def methods(atlas: Atlas, recipe: Recipe, sizes: list[str]) -> Iterator[str]:
    distances = atlas.distances
    yield f"The data were {listing(sizes)}."
    if distances.method in (POOLED, WARPED):
        yield "Speech was found with Silero VAD (Silero Team, 2024)."
        for one in recipe.encoders:
            revision = (
                hub.version(one.name) if one.has_layers and not Path(one.name).exists() else None
            )
            yield encoding(one, revision, listing(one.layers))
    yield MEASURING[distances.method]
    if atlas.summary["items"]:
        yield (
            "Two speakers' distance is the mean over their shared items, corrected for the mean "
            "distances of those that they lack."
        )
    if distances.smoothing:
        yield (
            "To reduce the noise of single recordings, each speaker's distances were mixed with "
            f"a share of {distances.smoothing:g} of those of the {NEIGHBOURS} speakers nearest in "
            "sound. Positions played no part in that."
        )
    if distances.has_sites and distances.method != READY:
        yield "Two sites' distance is the mean over their speakers."
    if atlas.is_drawn:
        count = "as asked" if atlas.clusters else "where the next merge cost most against the last"
        draws = (
            "resampling the items"
            if atlas.areas.resamples
            else f"adding noise of up to {NOISE} standard deviations"
        )
        yield (
            "As in Gabmap (Nerbonne et al., 2011), the distances were scaled classically and "
            f"clustered by Ward's method. The tree was cut into {atlas.areas.count} areas, "
            f"{count}. Borders were tested by {draws} {DRAWS} times."
        )
    if atlas.is_drawn and len(atlas.markers):
        yield (
            "Items were ranked by representativeness and distinctiveness (Prokić et al., 2012). "
            "Each item's first three dimensions were tested against areas found without it, in "
            "999 permutations of the sites, at a family-wise level of 2%. Its variants are "
            "Ward's clusters of its own distances."
        )
    if "local_incoherence" in atlas.summary:
        yield "Local incoherence follows Nerbonne and Kleiweg, 2007."
    yield f"The seed was {recipe.seed}, and the software isogloss {version('isogloss')}."
