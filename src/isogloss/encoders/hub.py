"""Finds a pretrained model's files, in a folder or on Hugging Face."""

import os
from pathlib import Path

from isogloss.base.errors import InputError

REVISIONS = {
    "onnx-community/pyannote-segmentation-3.0": "733a93b6473d019a773298e08cefa686894b1854",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


def version(name: str) -> str:
    """Changes when a folder's files do. A name on the hub keeps the weights first fetched."""
    if not Path(name).is_dir():
        return REVISIONS.get(name, "main")
    files = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
    return repr([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def fetch(name: str, filename: str) -> Path:
    if Path(name).is_dir():
        if not (Path(name) / filename).is_file():
            raise InputError(f"{name} has no {filename}. Name a folder with the model's files.")
        return Path(name) / filename
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, filename, revision=REVISIONS.get(name)))
    except Exception as error:  # the hub's client and its HTTP library share no base class
        raise InputError(
            f"Cannot get {filename} of '{name}' from Hugging Face ({type(error).__name__}). Check "
            "the name and the network, or download the model elsewhere and name its folder."
        ) from error
