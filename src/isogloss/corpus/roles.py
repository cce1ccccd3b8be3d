"""Tells names for a part in an interview from the names of people."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from isogloss.base.names import folded
from isogloss.corpus.annotations import Tier

INFORMANT, INTERVIEWER, OTHER = "informant", "interviewer", "other"
INTERVIEWERS = (
    r"interview[e]?r(?:in)?|intervieweu(?:r|se)|investigat(?:or|eur|rice)|field ?worker|researcher"
    r"|experimenter|explorator(?:in)?|enqu[eê]t(?:eur|rice)|entrevistador[a]?|encuestador[a]?"
    r"|inquiridor[a]?|intervistat(?:ore|rice)|raccoglit(?:ore|rice)|intervju(?:er|are?)"
    r"|haastattelija|badacz(?:ka)?|explorátor(?:ka)?|интервьюер|собиратель|调查者|調査者"
)
INFORMANTS = (
    r"informant(?:in|e|ka)?|informat(?:eur|rice|ore|or|orka)|interviewee|respondent|participante?"
    r"|subject|consultant|gewährsperson|proband(?:in)?|témoin|enquêtée?|entrevistad[oa]|zegspersoon"
    r"|haastateltava|adatközlő|информант|发音人|speaker|sprecher(?:in)?|spreker|locut(?:eur|rice|ora?)"
    r"|hablante|falante|parlante?|taler|talare?|puhuja|mówca|mluvčí|govor(?:nik|ec)|beszélő"
    r"|vorbitor|konuşmacı|говорящий|диктор|спикер|мовець|ομιλητής|说话人|說話人|話者|화자"
)
# Kinds of tier, of which one speaker may have several.
LAYERS = (
    r"default|tier|tie|te[xk]st|text|words?|phones?|phonemes?|syllables?|segments?|phrases?"
    r"|utterances?|transcription|translation|gloss|orth?o?|ipa|comments?|notes?"
)
SHORT = r"[a-z]?|inf|int|inv|par|spk|spkr|sp|spr|loc|enq|gp|ex|voice|person|chi|mot|fat"
NUMBER = r"[ _#.-]{0,2}(?:0{0,2}\d|(?<![a-z])[a-z])?"
ROLE = re.compile(f"(?:{SHORT}|{INTERVIEWERS}|{INFORMANTS}|{LAYERS}){NUMBER}")
NUMBERED = re.compile(r"([^\W\d_]{4,}|[^\W\x00-\x7f]+)[ _#.-]{0,2}(\d{1,2})")

type Casts = Mapping[Path, Collection[str]]  # names by file


def is_interviewer(tier: Tier) -> bool:
    return any(map(names_interviewer, [tier.role] if tier.role else [tier.name, tier.speaker]))


def names_interviewer(name: str) -> bool:
    return bool(re.fullmatch(f"(?:{INTERVIEWERS}){NUMBER}", folded(name)))


def is_informant(tier: Tier) -> bool:
    return bool(re.fullmatch(f"(?:{INFORMANTS}){NUMBER}", folded(tier.role or tier.person)))


def is_layer(tier: Tier) -> bool:
    return bool(re.fullmatch(f"(?:{LAYERS}){NUMBER}", folded(tier.person)))


def role_names(casts: Casts, everyone: Casts, listed: Collection[str]) -> set[str]:
    """Those of the chosen names that stand for another person in each file."""
    files = Counter(name for names in casts.values() for name in names)
    counted = _counted_afresh(everyone)
    return {
        name
        for name, count in files.items()
        if folded(name) not in listed
        and (ROLE.fullmatch(folded(name)) or name in counted or count > max(len(casts) / 2, 2))
    }


def _counted_afresh(casts: Casts) -> set[str]:
    """In any language: a word that is numbered 1, 2 and so on in each of several files."""
    series: dict[str, dict[Path, dict[int, str]]] = {}
    for file, names in casts.items():
        for name in names:
            # One that is in the file's name is rather a site's, as in Bergen01.
            if (match := NUMBERED.fullmatch(folded(name))) and match[1] not in folded(
                "/".join(file.parts[-3:])
            ):
                series.setdefault(match[1], {}).setdefault(file, {})[int(match[2])] = name
    return {
        name
        for files in series.values()
        if len(files) > 1 and all(max(own) <= len(own) for own in files.values())
        for own in files.values()
        for name in own.values()
    }
