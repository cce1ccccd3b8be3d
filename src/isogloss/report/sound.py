"""Audio and pictures inside a page."""

import base64
import io

import av

from isogloss.audio.clip import RATE
from isogloss.audio.mel import levelled
from isogloss.base.arrays import Array


def mp3(wave: Array, bit_rate: int = 64_000) -> str:
    """Every browser decodes it."""
    content = io.BytesIO()
    with av.open(content, "w", "mp3") as file:
        stream = file.add_stream("mp3", RATE, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(levelled(wave, 0.1).clip(-1, 1)[None], "fltp", "mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return inlined(content)


def inlined(content: io.BytesIO) -> str:
    return base64.b64encode(content.getvalue()).decode()
