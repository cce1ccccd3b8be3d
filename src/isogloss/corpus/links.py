"""Finds the recordings that an annotation file belongs to."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from isogloss.audio.containers import SUFFIXES
from isogloss.base.errors import InputError
from isogloss.base.names import folded, on_disk
from isogloss.corpus.annotations import Media, read_tiers
from isogloss.corpus.formats.registry import ANNOTATIONS, is_annotation
from isogloss.corpus.layouts import is_recording
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.paths import best_copy

VIDEOS = {".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".wmv"}


class Links:
    """Looks by the annotation's own name, and then by the names that it gives."""

    def __init__(self, sounds: Iterable[Path], notes: Iterable[Path], encoding: str | None) -> None:
        self._encoding, self.linked = encoding, set[Path]()  # all that any note has named
        self._copies: dict[tuple[Path, str], list[Path]] = {}
        for sound in sounds:
            self._copies.setdefault(_place(sound), []).append(sound)
        taken, self._loose = set(map(_place, notes)), dict[str, list[Path]]()
        for folder, stem in self._copies.keys() - taken:
            self._loose.setdefault(stem, []).append(folder)

    def recordings_of(self, note: Path) -> dict[str, list[Path]]:
        """By name, each recording's files: one for each microphone, or none if it is missing."""
        own = self._by_stem(note, note.stem)
        if own and note.suffix.lower() == ".textgrid":  # it links nothing
            return {note.stem: [own]}
        try:
            tiers = read_tiers(note, ReadOptions(encoding=self._encoding))
        except InputError:  # it is reported when its turns are read
            tiers = []
        if len(names := dict.fromkeys(tier.recording for tier in tiers)) > 1:
            return {name: list(filter(None, [self._by_stem(note, name)])) for name in names}
        found = {media: self._linked(note, media) for tier in tiers[:1] for media in tier.media}
        self.linked.update(filter(None, found.values()))
        linked = list({folded(file.stem): file for file in found.values() if file}.values())
        linked = [file for file in linked if file.suffix.lower() not in VIDEOS] or linked[:1]
        # A speaker whose own file is missing must not be cut from another's.
        lost = (note.parent / m.stems[1] for m, file in found.items() if m.stems and not file)
        linked += [file for file in lost if linked and file.suffix.lower() in SUFFIXES - VIDEOS]
        if own and ((len(linked) < 2 and own.suffix.lower() not in VIDEOS) or not linked):
            return {note.stem: [own]}
        return {note.stem: [best_copy(self._copies.get(_place(f), [f])) or f for f in linked]}

    def _by_stem(self, note: Path, stem: str) -> Path | None:
        """Beside the note, or else the only one of that name that has no note of its own."""
        folders = [note.parent, *self._loose.get(folded(stem), [])]
        found = (
            best_copy(self._copies.get((f, folded(stem)), []))
            for f in folders[: 1 + (len(folders) == 2)]
        )
        return next(filter(None, found), None)

    def _linked(self, note: Path, media: Media) -> Path | None:
        # A name that starts with two slashes is a server's, which is never asked.
        names = (re.sub(r"^file:/*(?=/|\w:)", "", n.replace("\\", "/")) for n in media.names)
        paths = (on_disk(Path(n), note.parent) for n in names if n and not n.startswith("//"))
        named = (Path(os.path.normpath(p)) for p in paths if os.path.isfile(p) and is_recording(p))
        moved = filter(None, (self._by_stem(note, stem) for stem in media.stems))
        return next(moved, None) or next(named, None)


def _place(file: Path) -> tuple[Path, str]:
    return file.parent, folded(file.stem)


def annotation_beside(sound: str) -> str:
    spellings = (Path(sound).with_suffix(suffix) for suffix in (".TextGrid", *ANNOTATIONS) if sound)
    return next((str(path) for path in spellings if path.is_file() and is_annotation(path)), "")
