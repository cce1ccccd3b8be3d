"""Times and coordinates, as people type them."""

import re

from isogloss.base.errors import InputError

NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
ANGLE = re.compile(
    rf"(?P<before>[a-z])?\s*(?P<sign>[-+])?\s*(?P<degrees>{NUMBER}(?:e[-+]\d+)?)\s*(?:°|º|˚|deg)?"
    rf"(?:(?<![\d.,])\s*:?|:)?(?:(?<![\d.,])(?P<minutes>{NUMBER})\s*['′’´]?\s*:?"
    rf"(?:(?<![\d.,])(?P<seconds>{NUMBER})\s*(?:[\"″”]|['′’´]{{2}})?)?)?\s*(?P<after>[a-z])?"
)
HEMISPHERES = {"latitude": {"n": 1, "s": -1}, "longitude": {"e": 1, "w": -1}}
NO_NUMBER = {"", "na", "n/a", "nan", "null", "none", "-", "–", "?"}
LIMITS = {"latitude": 90, "longitude": 180}


def parse_seconds(text: str) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds."""
    plain = re.sub(r"[\s'’]|s$", "", text)
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", plain):
        plain = plain.replace(min(".,", key=plain.index), "")  # thousands come first
    if not re.fullmatch(rf"\+?(\d+:){{0,2}}{NUMBER}([eE][-+]?\d{{1,2}})?", plain):
        raise InputError(f"'{text}' is no time. Give seconds, such as 83.5, or 1:23.5.")
    parts = reversed(plain.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))


def parse_degrees(text: str, axis: str) -> float:
    """Decimal degrees, or degrees with minutes and seconds, with a sign or a hemisphere."""
    sides, limit = HEMISPHERES[axis], LIMITS[axis]
    match = ANGLE.fullmatch(text.lower().replace("−", "-").replace("–", "-"))
    if not match or (match["before"] and match["after"]):
        raise InputError(f"'{text}' is no {axis}. Write it as 47.5 or as 47°30′.")
    side = match["before"] or match["after"]
    if side and (side not in sides or (match["sign"] == "-" and sides[side] > 0)):
        raise InputError(
            f"'{text}' is no {axis}. Give it a sign or one of "
            f"{' and '.join(map(str.upper, sides))}, and check whether latitude and longitude are "
            "swapped."
        )
    degrees, minutes, seconds = (
        float((match[part] or "0").replace(",", ".")) for part in ("degrees", "minutes", "seconds")
    )
    if max(minutes, seconds) >= 60 or (match["minutes"] and not degrees.is_integer()):
        raise InputError(f"'{text}' is no {axis}. Use whole degrees, and minutes under 60.")
    value = degrees + minutes / 60 + seconds / 3600
    if value > limit:
        raise InputError(
            f"{axis} {text} is outside -{limit} to {limit}. Use degrees, and check for a lost "
            "decimal mark and whether latitude and longitude are swapped."
        )
    return -value if match["sign"] == "-" or sides.get(side) == -1 else value
