"""Asks Praat which symbol each backslash code stands for: python scripts/make_praat_symbols.py"""

import json
from itertools import product
from pathlib import Path

from parselmouth.praat import call

OUT = Path(__file__).parents[1] / "src/isogloss/corpus/formats/praat_symbols.json"

grid, symbols = call("Create TextGrid", 0, 1, "codes", ""), {}
for code in map("".join, product(map(chr, range(32, 127)), repeat=2)):
    call(grid, "Set interval text", 1, 1, f"\\{code}")
    call(grid, "Convert to Unicode")
    if len(shown := call(grid, "Get label of interval", 1, 1)) == 1:
        symbols[code] = shown
OUT.write_text(json.dumps(symbols, ensure_ascii=False) + "\n", "utf-8")
