"""Sets up the listening that a recipe needs, here or on a cluster."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial

from isogloss.audio.silero import speech_detector
from isogloss.base.cache import cache_cap, trim_cache
from isogloss.base.devices import choose_device
from isogloss.base.errors import InputError, needs_extra
from isogloss.corpus.corpus import Corpus
from isogloss.encoders.building import build_encoder
from isogloss.encoders.cache import ClipCache
from isogloss.encoders.cluster import ClusterCache
from isogloss.encoders.listener import Listener
from isogloss.models.assembly import assemble_listener
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe
from isogloss.recognition.transcriber import Transcriber
from isogloss.speech.cleaning import cleaned_alike


def build_listener(recipe: Recipe, device: str = "cpu") -> Listener:
    encoder = transcriber = None
    if recipe.has_frozen_encoder:
        encoder = build_encoder(recipe.encoder, choose_device(device))
    if recipe.hears != "audio":
        transcriber = Transcriber.build(recipe.recognition, device)
    return assemble_listener(recipe, speech_detector(), encoder, transcriber)


@contextmanager
def listening(
    corpus: Corpus,
    recipe: Recipe,
    cleaning: Sequence[str] = (),
    device: str = "cpu",
    cluster: str | None = None,
) -> Iterator[Material]:
    """The corpus, heard. The cache keeps it until the block ends."""
    choose_device(device)
    if recipe.network:  # find what is missing now, and not after hours of listening
        with needs_extra("Training a network", "neural"):
            from isogloss.models.network_trainer import require_body
        require_body(recipe)
    with ExitStack() as stack:
        cache: ClipCache | None = None
        if recipe.needs_audio and cluster:
            make = partial(build_listener, recipe, device)
            cache = stack.enter_context(closing(ClusterCache(make, cluster)))
        elif recipe.needs_audio:
            cache = ClipCache(build_listener(recipe, device))
        yield stack.enter_context(hearing(corpus, cache, cleaning))


@contextmanager
def hearing(
    corpus: Corpus, cache: ClipCache | None, cleaning: Sequence[str], window_s: float = math.inf
) -> Iterator[Material]:
    if cache is None:
        if "text" not in corpus.table:
            raise InputError(f"{corpus.name} has no `text` column. Add one with the transcripts.")
        yield Material.of_text(corpus.table)
        return
    cache_cap()  # a wrong cap must fail before the work
    clips = cleaned_alike(
        corpus.clips(), corpus.table.get("cleaning"), cleaning, cache.listener.segmentation
    )
    clips = [replace(clip, window_s=window_s) for clip in clips]
    try:
        yield Material.of_audio(corpus.table, clips, cache)
    finally:
        trim_cache("frames")
