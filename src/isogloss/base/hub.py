"""Finds a pretrained model's files, in a folder or on Hugging Face."""

import os
from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.base.wording import listing

REVISIONS = {
    "facebook/w2v-bert-2.0": "da985ba0987f70aaeb84a80f2851cfac8c697a7b",
    "onnx-community/pyannote-segmentation-3.0": "733a93b6473d019a773298e08cefa686894b1854",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
LONGEST_WAIT_S = 2_000_000

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or transformers asks a web service
# Some mirrors ask for an endless wait, but the hub's client overflows on more than 24 days.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > LONGEST_WAIT_S:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(LONGEST_WAIT_S)


def version(name: str) -> str:
    """Changes when local files do. For a name on the hub, it is the commit."""
    path = Path(name).resolve()
    if not path.exists():
        return REVISIONS.get(name) or fetch(name, "config.json", "hyperparams.yaml").parent.name
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def fetch(name: str, *filenames: str) -> Path:
    """The first of these files that the model has."""
    wanted = listing(filenames).replace(", ", " or ")
    if Path(name).is_dir():
        for filename in filenames:
            if (Path(name) / filename).is_file():
                return Path(name) / filename
        raise InputError(f"{name} has no {wanted}. Name a folder with the model's files.")
    from huggingface_hub import hf_hub_download

    for filename in filenames:
        try:
            return Path(hf_hub_download(name, filename, revision=REVISIONS.get(name)))
        except Exception as error:  # the hub's client and its HTTP library share no base class
            cause = type(error).__name__
    raise InputError(
        f"Cannot get {wanted} of '{name}' from Hugging Face ({cause}). Check the name and the "
        "network, or download the model elsewhere and name its folder."
    )
