"""The probe on a part of vispeech: python benchmarks/probe.py DATA"""

import os

from common import main, show

import isogloss
from isogloss.report.probe import probe_tables


def vispeech(data):
    """The first four clips of 30 speakers a dialect. Set REPORT to a folder to keep the report."""
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    table = corpus.table
    speakers = table.drop_duplicates("speaker").groupby("dialect").head(30)["speaker"]
    part = corpus.select(
        table["speaker"].isin(speakers) & (table.groupby("speaker").cumcount() < 4)
    )
    outcome = isogloss.probe(part, out=os.environ.get("REPORT"))
    for title, header, rows in probe_tables(outcome):
        print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in (header, *rows)), sep="\n")
    show("Weighted F1 on the unchanged audio", f"{outcome.weighted_f1:.3f}")
    show(
        "All Monte Carlo runs",
        f"{outcome.seconds['runs']:.0f} s",
        f"changing and encoding the audio: {outcome.seconds['encoding']:.0f} s",
    )


main(vispeech)
