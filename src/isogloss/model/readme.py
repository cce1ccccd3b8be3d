"""A saved model's README.md, which is a model card in Hugging Face's form."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from isogloss.base.wording import counted, listing
from isogloss.heads.head import Head, LabelHead
from isogloss.model.card import Card

MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "baseline_accuracy": "Accuracy of the commonest class",
    "mean_km": "Mean error in km",
    "median_km": "Median error in km",
    "baseline_km": "Mean error of the centre in km",
}
PAGE = """---
{front}
---

# An isogloss model of {targets}

It says where a speaker comes from, by their {source}. It was trained by isogloss {card.version}
on {data}.

## Use

```python
import isogloss

model = isogloss.load("OWNER/NAME")  # or this folder
print(model.{call}.to_dict())
```

## What it knows

{known}

## Scores

These are for whole speakers that were held out in training. The same speakers chose the settings,
so the scores are a little optimistic.

| Target | Held out | Measure | Value |
|---|---|---|---|
{scores}

## Limits

An accent is weak evidence of origin. Do not use this model for decisions about a person, such as
asylum or forensic cases. It knows only the varieties above, and may take another for one of them.
Other rooms and equipment lower its accuracy.

{findings}

## Data and licence

The model holds no audio and no speaker's name. `model.json` has its whole recipe. Before you share
it, say here who recorded the corpus and on what terms, and add a `license` above.
"""


def readme(card: Card, heads: Mapping[str, Head]) -> str:
    listens, bases = (
        card.recipe.needs_audio,
        [n for n in card.recipe.models if not Path(n).exists()],
    )
    front = {
        "library_name": "isogloss",
        "pipeline_tag": "audio-classification" if listens else "text-classification",
        "tags": ["isogloss", "dialect-identification"],
        **({"base_model": list(dict.fromkeys(bases))} if bases else {}),
    }
    who = counted(card.speakers, "speaker") if card.speakers_known else "unknown speakers"
    known = (
        f"- {_text(target)} has {counted(len(head.names), noun)}: {_text(listing(head.names, 50))}."
        + " It did not clearly beat chance." * head.failed
        for target, head in heads.items()
        for noun in ["value" if isinstance(head, LabelHead) else "site"]
    )
    return PAGE.format(
        front="\n".join(f"{key}: {json.dumps(value)}" for key, value in front.items()),
        targets=_text(listing(heads)),
        source="voice" if listens else "transcript",
        card=card,
        data=f"{counted(card.clips, 'clip')} of {who}"
        + f" ({card.hours:.1f} hours of speech)" * listens,
        call='predict("clip.wav")' if listens else 'predict_text("...")',
        known="\n".join(known),
        scores="\n".join(
            f"| {_text(target)} | {own.split}s | {MEASURES[name]} | {round(value, 3):,g} |"
            for target, own in card.targets.items()
            for name, value in own.held_out.items()
            if name in MEASURES
        ),
        findings="\n".join(
            f"- {finding.kind}: {_text(finding.message)}" for finding in card.findings
        ),
    ).replace("\n\n\n\n", "\n\n")


def _text(words: str) -> str:
    """So that a label is no markup."""
    return re.sub(r"[\\`*_\[\]<>|#&!~$]", r"\\\g<0>", " ".join(words.split()))
