"""In a word list's text, a private-use character before each word says which item it answers."""

import re
import zlib
from collections.abc import Collection
from functools import lru_cache

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing

ITEMS = "_items"  # the column of such a text's items, one on each line
FIRST_MARK, MARKS = 0x100000, 0xFFFE
MARK = re.compile(f"[{chr(FIRST_MARK)}-{chr(FIRST_MARK + MARKS)}]")


@lru_cache(2**14)
def item_mark(item: str) -> str:
    return chr(FIRST_MARK + zlib.crc32(folded(item).encode()) % MARKS)


def marked(item: str, form: str) -> str:
    return " ".join(item_mark(item) + word for word in form.split())


def typed_items(text: str, known: Collection[str]) -> str:
    """From pairs such as `house = hus`, parted by line breaks or semicolons."""
    if MARK.search(text):
        return text
    pairs = [
        re.split(r"[=\t]", line, maxsplit=1) for line in re.split(r"[\n;]", text) if line.strip()
    ]
    names = set(map(folded, known))
    if wrong := [
        pair[0].strip() for pair in pairs if len(pair) < 2 or folded(pair[0].strip()) not in names
    ]:
        raise InputError(
            f"'{wrong[0][:40]}' is no item with its form. This model learned from a word list, so "
            f"write `ITEM = FORM` on each line, for any of: {listing(known)}."
        )
    return " ".join(marked(item.strip(), form) for item, form in pairs)
