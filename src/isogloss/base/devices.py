"""Chooses between the CPU and a GPU."""

import shutil
from importlib.util import find_spec

from isogloss.base.errors import InputError, needs_extra

DEVICES = ("auto", "cpu", "cuda")


def choose_device(asked: str) -> str:
    """`cpu` or `cuda`. PyTorch is slow to import, so it is asked only where NVIDIA's driver is."""
    if asked not in DEVICES:
        raise InputError(f"There is no device '{asked}'. Use auto, cpu or cuda.")
    likely = shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")
    if asked == "cpu" or (asked == "auto" and not likely):
        return "cpu"
    with needs_extra("A GPU", "neural"):
        import torch
    if torch.cuda.is_available():
        return "cuda"
    if asked == "cuda":
        raise InputError("PyTorch finds no CUDA GPU. Install its CUDA build, or use --device cpu.")
    return "cpu"
