"""The language and the task that a Whisper checkpoint was tuned for."""

from typing import Any, NamedTuple

from isogloss.base.checkpoint import Checkpoint
from isogloss.base.hub import fetch

PROMPT = "prompt.json"  # beside the converted model
# transformers takes these names for Whisper's codes.
NAMES = """
    af=afrikaans, am=amharic, ar=arabic, as=assamese, az=azerbaijani, ba=bashkir, be=belarusian,
    bg=bulgarian, bn=bengali, bo=tibetan, br=breton, bs=bosnian, ca=catalan, ca=valencian,
    cs=czech, cy=welsh, da=danish, de=german, el=greek, en=english, es=spanish, es=castilian,
    et=estonian, eu=basque, fa=persian, fi=finnish, fo=faroese, fr=french, gl=galician,
    gu=gujarati, ha=hausa, haw=hawaiian, he=hebrew, hi=hindi, hr=croatian, ht=haitian creole,
    ht=haitian, hu=hungarian, hy=armenian, id=indonesian, is=icelandic, it=italian, ja=japanese,
    jw=javanese, ka=georgian, kk=kazakh, km=khmer, kn=kannada, ko=korean, la=latin,
    lb=luxembourgish, lb=letzeburgesch, ln=lingala, lo=lao, lt=lithuanian, lv=latvian,
    mg=malagasy, mi=maori, mk=macedonian, ml=malayalam, mn=mongolian, mr=marathi, ms=malay,
    mt=maltese, my=myanmar, my=burmese, ne=nepali, nl=dutch, nl=flemish, nn=nynorsk,
    no=norwegian, oc=occitan, pa=punjabi, pa=panjabi, pl=polish, ps=pashto, ps=pushto,
    pt=portuguese, ro=romanian, ro=moldavian, ro=moldovan, ru=russian, sa=sanskrit, sd=sindhi,
    si=sinhala, si=sinhalese, sk=slovak, sl=slovenian, sn=shona, so=somali, sq=albanian,
    sr=serbian, su=sundanese, sv=swedish, sw=swahili, ta=tamil, te=telugu, tg=tajik, th=thai,
    tk=turkmen, tl=tagalog, tr=turkish, tt=tatar, uk=ukrainian, ur=urdu, uz=uzbek,
    vi=vietnamese, yi=yiddish, yo=yoruba, yue=cantonese, zh=chinese, zh=mandarin
"""
CODES = {name.strip(): code.strip() for code, name in (p.split("=") for p in NAMES.split(","))}


class Prompt(NamedTuple):
    language: str | None = None
    task: str = "transcribe"


def generation_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Fine-tuned checkpoints often lack their file, and keep them in the configuration."""
    return dict(
        checkpoint.json(fetch(checkpoint.name, "generation_config.json", "config.json").name)
    )


def prompt_of(checkpoint: Checkpoint) -> Prompt:
    """Older checkpoints force the tokens by their numbers."""
    settings = generation_settings(checkpoint)
    known = settings.get("lang_to_id", {}), settings.get("task_to_id", {})
    forced = {number for _, number in settings.get("forced_decoder_ids") or ()}
    language, task = (
        settings.get(key) or next((name for name, n in numbers.items() if n in forced), None)
        for key, numbers in zip(("language", "task"), known, strict=True)
    )
    language = language and language.strip("<|>").lower()
    return Prompt(language and CODES.get(language, language), task or "transcribe")
