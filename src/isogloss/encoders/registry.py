"""The families of encoders. A new one is a module, and a line here."""

from isogloss.base.checkpoint import Checkpoint
from isogloss.base.wording import listing
from isogloss.encoders.ecapa import EcapaFamily
from isogloss.encoders.family import FAMILY_KEY, LAYERS_KEY, EncoderFamily, Notes
from isogloss.encoders.w2v_bert import W2vBertFamily
from isogloss.encoders.wav2vec import Wav2VecFamily
from isogloss.encoders.whisper import BANDS_KEY, WhisperFamily

FAMILIES: tuple[EncoderFamily, ...] = (
    WhisperFamily(),
    Wav2VecFamily(),
    W2vBertFamily(),
    EcapaFamily(),
)
BY_MODEL_TYPE = {kind: family for family in FAMILIES for kind in family.model_types}


def family_of(checkpoint: Checkpoint) -> EncoderFamily:
    remedy = f"Name a model of one of these: {listing(family.name for family in FAMILIES)}."
    checkpoint.require_type(*BY_MODEL_TYPE, remedy=remedy)
    return BY_MODEL_TYPE[checkpoint.model_type]


def family_of_graph(notes: Notes) -> EncoderFamily | None:
    """None for a graph that isogloss did not make."""
    if LAYERS_KEY not in notes:
        return None
    # Released models name no family. They take Whisper's spectrogram, or else the wave.
    kind = notes.get(FAMILY_KEY, "whisper" if BANDS_KEY in notes else "wav2vec2")
    return BY_MODEL_TYPE[kind]
