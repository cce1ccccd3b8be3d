"""Chooses between the CPU and a GPU."""

import ctypes
import os
import shutil
from contextlib import suppress
from importlib.util import find_spec

from isogloss.base.errors import Finding, InputError, needs_extra
from isogloss.base.progress import tell

DEVICES = ("auto", "cpu", "cuda")

# On Windows and macOS, CTranslate2 and PyTorch may each bring Intel's OpenMP, which then aborts.
# CTranslate2 gets one thread a window, so the two copies never share work.
os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")


def known_device(asked: str) -> str:
    if asked not in DEVICES:
        raise InputError(f"There is no device '{asked}'. Use auto, cpu or cuda.")
    return asked


def choose_device(asked: str) -> str:
    """`cpu` or `cuda`. PyTorch is slow to import, so it is asked only where NVIDIA's driver is."""
    likely = shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")
    if known_device(asked) == "cpu" or (asked == "auto" and not likely):
        return "cpu"
    with needs_extra("A GPU", "neural"):
        import torch
    if torch.cuda.is_available():
        return "cuda"
    if asked == "cuda":
        raise InputError("PyTorch finds no CUDA GPU. Install its CUDA build, or use --device cpu.")
    return "cpu"


def whisper_device(asked: str) -> str:
    """CTranslate2 runs Whisper. It needs CUDA 12's cuBLAS, whichever CUDA PyTorch has."""
    if known_device(asked) == "cpu":
        return "cpu"
    import ctranslate2

    with suppress(OSError):
        if ctranslate2.get_cuda_device_count():
            # With a mode of 0, Windows searches PATH, as it does for CTranslate2 itself.
            ctypes.CDLL("cublas64_12.dll" if os.name == "nt" else "libcublas.so.12", winmode=0)
            return "cuda"
    if asked == "cuda":
        message = (
            "Whisper transcribes on the CPU. On a GPU it needs CUDA 12's cuBLAS: install "
            "nvidia-cublas-cu12, and put its folder on the library path."
        )
        tell([Finding("no-gpu", message)])
    return "cpu"
