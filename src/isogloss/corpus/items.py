"""Transcribed word lists, in which a form says something only beside others of its item."""

from dataclasses import replace

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.marks import ITEMS, item_mark
from isogloss.corpus.corpus import Corpus

FEWEST_SPEAKERS = 3  # of a usual item
MOST_WORDS = 3  # of a usual form


def shared_items(table: pd.DataFrame) -> pd.Series | None:
    """Each row's `item`; or without that column its text, if most texts recur among speakers."""
    if "item" in table and table["item"].any():
        return table["item"]
    if "text" not in table or "path" not in table:
        return None
    texts = table["text"].str.lower().str.strip(" .,;:!?")
    speakers = table["speaker"].groupby(texts).transform("nunique")
    return texts if ((texts != "") & (speakers >= FEWEST_SPEAKERS)).mean() > 0.8 else None


def is_word_list(table: pd.DataFrame) -> bool:
    if "path" in table or not {"item", "text"} <= set(table) or not table["item"].all():
        return False
    sample = table["text"].iloc[:: len(table) // 1000 + 1]
    speakers = table.groupby("item")["speaker"].nunique()
    return bool(
        speakers.median() >= FEWEST_SPEAKERS and sample.str.split().str.len().median() <= MOST_WORDS
    )


def gathered(corpus: Corpus) -> Corpus:
    """A row for each speaker, whose text has all their forms, each word marked with its item."""
    table = corpus.table
    if "item" not in table or "text" not in table:
        raise InputError(
            f"{corpus.name} needs the columns `item` and `text`, as the model's corpus had."
        )
    table = table.sort_values(["item", "text"], kind="stable")
    marks = table["item"].map({item: item_mark(item) for item in table["item"].unique()})
    forms = [
        mark + f" {mark}".join(text.split()) if text else ""
        for mark, text in zip(marks, table["text"], strict=True)
    ]
    own = table.assign(text=forms).groupby("speaker")
    rows = corpus.table.drop_duplicates("speaker").drop(columns="item").reset_index(drop=True)
    texts, items = (
        own["text"].agg(" ".join),
        own["item"].agg(lambda names: "\n".join(names.unique())),
    )
    columns = {"text": rows["speaker"].map(texts), ITEMS: rows["speaker"].map(items)}
    return replace(corpus, table=rows.assign(**columns))


def as_learned(corpus: Corpus) -> Corpus:
    return gathered(corpus) if is_word_list(corpus.table) else corpus


def items_of(table: pd.DataFrame) -> list[str]:
    return sorted({item for names in table.get(ITEMS, ()) for item in names.split("\n")})
