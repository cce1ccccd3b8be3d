"""The letters or phones that each sound unit most often falls on."""

from collections import Counter
from collections.abc import Iterable

from isogloss.explanation.explainer import Explained
from isogloss.explanation.phones import unit_name
from isogloss.explanation.words import said_at

FEWEST_FRAMES, MOST_SIGNS, LEAST_SHARE = 5, 3, 0.1
ENOUGH_FRAMES = 100_000


def falls_on(clips: Iterable[Explained]) -> dict[str, str]:
    """By unit, as in `e 41%, i 20%`. Phones stand between slashes."""
    counts: dict[int, Counter[str]] = {}
    frames = 0
    for clip in clips:
        if not (clip.clip and (found := clip.attribution) and found.units is not None):
            continue
        times_s, signs = clip.clip.start_s + found.times_s.astype(float), list[str]()
        if clip.sounds.kind == "phone":
            signs = [phone and f"/{phone}/" for phone in clip.sounds.at(times_s)]
        elif clip.words:
            said = (said_at(clip.words, time_s, 0) for time_s in times_s.tolist())
            signs = [one.part.lower() if one else "" for one in said]
        for unit, sign in zip(found.units.tolist(), signs, strict=False):
            counts.setdefault(unit, Counter()).update([sign] if sign else [])
        if (frames := frames + len(signs)) > ENOUGH_FRAMES:
            break
    return {
        unit_name(unit): ", ".join(
            f"{sign} {count / own.total():.0%}"
            for rank, (sign, count) in enumerate(own.most_common(MOST_SIGNS))
            if not rank or count >= LEAST_SHARE * own.total()
        )
        for unit, own in counts.items()
        if own.total() >= FEWEST_FRAMES
    }
