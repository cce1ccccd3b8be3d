"""How many sites `locate` finds from their names: python benchmarks/gazetteer.py DATA"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd

import isogloss
from isogloss.base.sphere import paired_km, to_vectors
from isogloss.corpus.corpus import DOUBT, POSITION
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.sources import read_tables

NEAR_KM = 5
SHEETS = {
    "atlases/Germany.kml": "DE",  # the settings were chosen on these two
    "atlases/Dutch613.kml": "NL,BE,FR",
    "dutch-words/corpus.csv": "NL",
    "norwegian-text/corpus.csv": "NO",
}

rows = []
for (name, country), columns in product(SHEETS.items(), (["site"], ["site", "dialect"])):
    truth = read_tables(Path(sys.argv[1], name), ReadOptions())[0].drop_duplicates("site")
    if columns[-1] not in truth:
        continue
    found = isogloss.locate(truth[columns], country)
    found["km"] = paired_km(to_vectors(found[POSITION]), to_vectors(truth[POSITION].astype(float)))
    wrong, sure = found["km"] > NEAR_KM, found[DOUBT] == ""
    rows.append(
        {
            "sheet": name,
            "given": " and ".join(columns),
            "sites": len(found),
            "near": (found["km"] <= NEAR_KM).sum(),
            "empty": found["km"].isna().sum(),
            "unmarked": sure.sum(),
            "wrong": wrong.sum(),
            "wrong and unmarked": ", ".join(
                f"{site} ({km:.0f} km)" for site, km in found[wrong & sure][["site", "km"]].values
            ),
        }
    )
print(pd.DataFrame(rows).to_string(index=False))
