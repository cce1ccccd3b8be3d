"""Finds a pretrained model's files, in a folder or on Hugging Face."""

import errno
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.wording import listing

REVISIONS = {
    "facebook/w2v-bert-2.0": "da985ba0987f70aaeb84a80f2851cfac8c697a7b",
    "onnx-community/pyannote-segmentation-3.0": "733a93b6473d019a773298e08cefa686894b1854",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
FULL = (errno.ENOSPC, errno.EDQUOT)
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
    from huggingface_hub.errors import EntryNotFoundError

    failures = []
    for filename in filenames:
        try:
            return Path(hf_hub_download(name, filename, revision=REVISIONS.get(name)))
        except Exception as error:  # the hub's client and its HTTP library share no base class
            failures.append(error)
            if not isinstance(error, EntryNotFoundError) and _status(error) != 403:
                break
    raise InputError(f"Cannot get {wanted} of '{name}'. {cause_of(failures[0])}") from failures[0]


def folder_of(name: PathLike) -> Path:
    """A saved model's own, or one fetched from the hub if it is named `owner/name`."""
    path = Path(name)
    if path.exists() or path.parent.exists() or not HUB_NAME.fullmatch(path.as_posix()):
        return path
    from huggingface_hub import snapshot_download

    try:
        fetch(path.as_posix(), "model.json")  # before all the files of some other kind of model
        return Path(snapshot_download(path.as_posix()))
    except InputError as error:
        raise InputError(f"There is no folder {path}, so the hub was asked. {error}") from error
    except Exception as error:
        raise InputError(f"Cannot get '{path.as_posix()}'. {cause_of(error)}") from error


def download_bytes(name: str, *filenames: str) -> int:
    """Of the first of these files that the model has; 0 once that is here."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    revision = REVISIONS.get(name)
    held = (try_to_load_from_cache(name, one, revision=revision) for one in filenames)
    if Path(name).exists() or any(isinstance(path, str) for path in held):
        return 0
    for filename in filenames:
        with suppress(Exception):
            size = get_hf_file_metadata(hf_hub_url(name, filename, revision=revision)).size or 0
            if not filename.endswith(".json"):
                return int(size)
            return int(json.loads(fetch(name, filename).read_bytes())["metadata"]["total_size"])
    return 0  # fetching it will say why


def cause_of(error: BaseException) -> str:
    """With its remedy. Libraries wrap one another's errors, so the whole chain is read."""
    from huggingface_hub import errors

    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)

    def among(*kinds: type) -> bool:
        return any(isinstance(one, kinds) for one in chain)

    status = next(filter(None, map(_status, chain)), None)
    if any(getattr(e, "errno", 0) in FULL or "No space left" in str(e) for e in chain):
        return "The disk is full. Free some space, or set HF_HOME to a folder on another disk."
    if among(errors.GatedRepoError):
        return (
            "The model is gated. Accept its terms on its page at Hugging Face, and then set "
            "HF_TOKEN to your token."
        )
    if among(errors.RepositoryNotFoundError, errors.HFValidationError):
        return (
            "Hugging Face has no model of that name, and there is no such folder. Check the "
            "spelling of `owner/name`, or set HF_TOKEN if the model is private."
        )
    if among(errors.RemoteEntryNotFoundError, errors.RevisionNotFoundError) or status == 404:
        return "Hugging Face has no such file. Check the name, and that the model is of this kind."
    if status:
        return (
            f"Hugging Face refused with status {status}. Check the name and HF_TOKEN, or try "
            "again later."
        )
    if among(PermissionError):
        return "The folder for models may not be written. Set HF_HOME to one that may."
    if among(errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError, ConnectionError) or any(
        type(one).__module__.startswith("http") for one in chain
    ):
        return (
            "Hugging Face cannot be reached. Check the network and HF_HUB_OFFLINE, or download the "
            "model elsewhere and name its folder."
        )
    return f"{str(error).partition(chr(10))[0][:200]} Check the name, or download the model again."


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
