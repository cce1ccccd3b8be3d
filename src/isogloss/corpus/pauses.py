"""Takes transcribers' marks for pauses and noises out of the turns."""

import re
from collections.abc import Iterable

from isogloss.corpus.annotations import UNTRANSCRIBED, Turn

NO_SPEECH = (
    r"(?:(?:long|short|lange|kurze)[ _-]?)?(?:pau[sz][ae]?s?|pauza|sil|eps|silen[ct]\w*"
    r"|stil[lt]e|tauko|пауза|no[ _-]?speech|laugh\w*|lach(?:t|en|end)?|rires?|risas?|risos?"
    r"|latter|skratt|смех|cough\w*|huste[tn]|toux|breath(?:e|s|ing)?|inhale|exhale|atme\w*|sigh\w*"
    r"|noises?|geräusch\w*|bruits?|ruidos?|rumore|musi[ck]|musique)"
)
LENGTH = r"(?:(?:ca\.?\s*)?\d+(?:[.,]\d+)?\s*(?:m?s|se[ck]\w*)?\.?)"
MARK = re.compile(
    rf"[(\[<{{]{{1,2}}\s*(?:(?:{LENGTH}\s*)?{NO_SPEECH}[\s:_=]*+{LENGTH}?|\.{{1,3}}|…|-{{1,3}}"
    rf"|(?=[\d.,]*[.,s])\.?{LENGTH})\s*[)\]>}}]{{1,2}}|(?<!\S)(?:#+|°h+|h+°)(?!\S)"
    r"|[<{](?:p|sp|sl|ns|lg|br|cg|ls)[>}]",  # in square brackets, these would be phones
    re.IGNORECASE,
)
# These are marks only where they fill a turn. Aligners and Praat's own detector write them.
ALONE = re.compile(r"sil|sp|silent|h#|[._…•/-]+(?: [._…•/-]+)*|\(\d+\)")
WORDLESS = (UNTRANSCRIBED, "sounding")


def without_pauses(turns: Iterable[Turn]) -> list[Turn]:
    """A turn that has no text, as in RTTM, is still speech."""
    kept = []
    for turn in turns:
        text, marks = MARK.subn(" ", turn.text)
        text = " ".join(text.split()) if marks else text
        if not turn.text or text in WORDLESS:
            kept.append(turn._replace(text=""))
        elif not ALONE.fullmatch(text) and (not marks or re.search(r"\w", text)):
            kept.append(turn._replace(text=text))
    return kept
