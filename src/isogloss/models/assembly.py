"""Which parts of a window a recipe keeps."""

from isogloss.audio.speech import SpeechDetector
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.listener import Listener, Scribe
from isogloss.models.recipe import Recipe


def assemble_listener(
    recipe: Recipe, detector: SpeechDetector, encoder: Encoder | None, scribe: Scribe | None
) -> Listener:
    # While layers are still to be chosen, any of them may come to give the sound units.
    kept = 1 if recipe.encoder.layers or not encoder else len(encoder.layers)
    return Listener(
        detector,
        recipe.encoder.window_s,
        encoder,
        kept if recipe.has_sound_units else 0,
        keeps_samples=recipe.hears == "audio" and not encoder,
        scribe=scribe,
    )
