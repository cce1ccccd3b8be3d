"""Transcribed word lists, in which a form says something only beside others of its item."""

from dataclasses import replace

import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.marks import ITEMS, marked
from isogloss.base.wording import counted
from isogloss.corpus.corpus import ORIGIN, Corpus

FEWEST_SPEAKERS = 3  # of a usual item
MOST_WORDS = 3  # of a usual form
WORD_S = 3  # an item that takes longer to say is a sentence or a passage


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
    if "path" in table or not {"item", "text"} <= set(table) or (table["item"] == "").mean() > 0.5:
        return False
    sample = table["text"].iloc[:: len(table) // 1000 + 1]
    speakers = table.groupby("item")["speaker"].nunique()
    return bool(
        speakers.median() >= FEWEST_SPEAKERS and sample.str.split().str.len().median() <= MOST_WORDS
    )


def with_informants(corpus: Corpus) -> Corpus:
    """Where no speaker is named, a site stands for one, or else the whole list does."""
    table = corpus.table
    if "item" not in table or "text" not in table:
        raise InputError(
            f"{corpus.name} needs the columns `item` and `text`, as the model's corpus had."
        )
    if (named := corpus.given_speakers).all():
        return corpus
    sites = table.get("site", named)
    speakers = named.mask(named == "", sites.mask(sites == "", corpus.name))
    if table[speakers == corpus.name].groupby("item").size().median() > 1:
        raise InputError(
            f"{corpus.name} has its items several times, and does not say who said which. "
            "Add a `speaker` column."
        )
    return replace(corpus, table=table.assign(speaker=speakers))


def gathered(corpus: Corpus) -> Corpus:
    """A row for each speaker, whose text has all their forms, each word marked with its item."""
    table, findings = with_informants(corpus).table, corpus.findings
    said = table[table["text"] != ""].sort_values(["item", "text"], kind="stable")
    if len(blank := said[said["item"] == ""]):
        message = (
            f"The `item` of {counted(len(blank), 'form')} is missing, first in "
            f"{blank[ORIGIN].iat[0]}. They are left out until you fill it in."
        )
        said, findings = said.drop(index=blank.index), (*findings, Finding("no-item", message))
    forms = map(marked, said["item"].tolist(), said["text"].tolist(), strict=True)
    own = said.assign(text=list(forms)).groupby("speaker")
    texts = own["text"].agg(" ".join)
    items = own["item"].agg(lambda names: "\n".join(names.unique()))
    rows = table.drop_duplicates("speaker").drop(columns="item").reset_index(drop=True)
    columns = {"text": rows["speaker"].map(texts), ITEMS: rows["speaker"].map(items)}
    rows = rows.assign(**columns).fillna(dict.fromkeys(columns, ""))
    return replace(corpus, table=rows, findings=findings)


def as_learned(corpus: Corpus) -> Corpus:
    return gathered(corpus) if is_word_list(corpus.table) else corpus


def items_of(table: pd.DataFrame) -> list[str]:
    return sorted({item for names in table.get(ITEMS, ()) for item in names.splitlines()})
