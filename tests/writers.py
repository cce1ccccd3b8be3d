"""Writes the same turns, or the same table, in each format that isogloss reads."""

import json
import struct
from itertools import count
from xml.sax.saxutils import escape, quoteattr

import pandas as pd
from helpers import textgrid


def _points(tiers):
    times = sorted({time for turns in tiers.values() for turn in turns for time in turn[:2]})
    return {time: f"T{number}" for number, time in enumerate([0, *filter(None, times)])}


def _in_time(tiers):
    return sorted((*turn, name) for name, turns in tiers.items() for turn in turns)


def _saved(path, text):
    path.write_text(text, "utf-8")
    return path


def short_textgrid(stem, tiers):
    return textgrid(stem.with_suffix(".TextGrid"), tiers, 1000)


def chronological_textgrid(stem, tiers):
    lines = ['"Praat chronological TextGrid text file"', "0 1000 ! Time domain.", len(tiers)]
    lines += [f'"IntervalTier" "{name}" 0 1000' for name in tiers]
    for start, end, text, name in _in_time(tiers):
        quoted = text.replace('"', '""')
        lines += [f"! {name}:", f"{list(tiers).index(name) + 1} {start} {end}", f'  "{quoted}"']
    return _saved(stem.with_suffix(".TextGrid"), "\n".join(map(str, lines)))


def binary_textgrid(stem, tiers):
    def string(text):
        if text.isascii():
            return struct.pack(">H", len(text)) + text.encode()
        return struct.pack(">HH", 0xFFFF, len(text)) + text.encode("utf-16-be")

    content = b"ooBinaryFile\x08TextGrid" + struct.pack(">dd?i", 0, 1000, True, len(tiers))
    for name, turns in tiers.items():
        content += b"\x0cIntervalTier" + string(name) + struct.pack(">ddi", 0, 1000, len(turns))
        content += b"".join(struct.pack(">dd", a, b) + string(text) for a, b, text in turns)
    stem.with_suffix(".TextGrid").write_bytes(content)
    return stem.with_suffix(".TextGrid")


def elan(stem, tiers, media=()):
    """`media` has pairs of a file's name and its offset in milliseconds."""
    points, ids = _points(tiers), count()
    links = "".join(
        f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///old/{name}" MIME_TYPE="audio/x-wav" '
        f'TIME_ORIGIN="{offset}"/>'
        for name, offset in media
    )
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="{id}" TIME_VALUE="{round(1000 * time)}"/>'
        for time, id in points.items()
    )
    body = "".join(
        f"<TIER TIER_ID={quoteattr(name)}>"
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{next(ids)}" '
            f'TIME_SLOT_REF1="{points[start]}" TIME_SLOT_REF2="{points[end]}"><ANNOTATION_VALUE>'
            f"{escape(text)}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            for start, end, text in turns
        )
        + "</TIER>"
        for name, turns in tiers.items()
    )
    return _saved(
        stem.with_suffix(".eaf"),
        f"<ANNOTATION_DOCUMENT><HEADER>{links}</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{body}"
        "</ANNOTATION_DOCUMENT>",
    )


def exmaralda(stem, tiers):
    points = _points(tiers)
    line = "".join(f'<tli id="{id}" time="{time}"/>' for time, id in points.items())
    body = "".join(
        f'<tier id="TIE{number}" speaker="{name}" type="t">'
        + "".join(
            f'<event start="{points[a]}" end="{points[b]}">{escape(text)}</event>'
            for a, b, text in turns
        )
        + "</tier>"
        for number, (name, turns) in enumerate(tiers.items())
    )
    return _saved(
        stem.with_suffix(".exb"),
        f"<basic-transcription><common-timeline>{line}</common-timeline>{body}"
        "</basic-transcription>",
    )


def transcriber(stem, tiers):
    ids = {name: f"spk{number}" for number, name in enumerate(tiers)}
    people = "".join(f'<Speaker id="{id}" name="{name}"/>' for name, id in ids.items())
    body = "".join(
        f'<Turn speaker="{ids[name]}" startTime="{start}" endTime="{end}">\n'
        f'<Sync time="{start}"/>\n{escape(text)}\n</Turn>'
        for start, end, text, name in _in_time(tiers)
    )
    return _saved(
        stem.with_suffix(".trs"),
        f'<!DOCTYPE Trans SYSTEM "trans-14.dtd"><Trans><Speakers>{people}</Speakers><Episode>'
        f"<Section>{body}</Section></Episode></Trans>",
    )


def chat(stem, tiers, roles=None):
    roles = {name: (roles or {}).get(name, "Adult") for name in tiers}
    lines = ["@UTF8", "@Begin", "@Participants:\t" + ", ".join(map(" ".join, roles.items()))]
    lines += [f"@ID:\teng|own|{name}|||||{role}|||" for name, role in roles.items()]
    lines += [
        f"*{name}:\t{text} . \x15{round(1000 * start)}_{round(1000 * end)}\x15"
        for start, end, text, name in _in_time(tiers)
    ]
    return _saved(stem.with_suffix(".cha"), "\n".join([*lines, "@End\n"]))


def folker(stem, tiers):
    points = _points(tiers)
    line = "".join(
        f'<timepoint timepoint-id="{id}" absolute-time="{time}"/>' for time, id in points.items()
    )
    body = "".join(
        f'<contribution speaker-reference="{name}" start-reference="{points[start]}" '
        f'end-reference="{points[end]}">'
        + '<pause duration="micro"/>'.join(f"<w>{escape(word)}</w>" for word in text.split())
        + "</contribution>"
        for start, end, text, name in _in_time(tiers)
    )
    return _saved(
        stem.with_suffix(".flk"),
        f"<folker-transcription><timeline>{line}</timeline>{body}</folker-transcription>",
    )


def tei(stem, tiers, roles=None):
    points = _points(tiers)
    people = "".join(
        f'<person xml:id="P{number}" n="{name}" role="{(roles or {}).get(name, "")}"/>'
        for number, name in enumerate(tiers)
    )
    line = "".join(
        f'<when xml:id="{id}" interval="{time}" since="#T0"/>' if time else '<when xml:id="T0"/>'
        for time, id in points.items()
    )
    body = "".join(
        f'<annotationBlock who="#P{list(tiers).index(name)}" start="#{points[start]}" '
        f'end="#{points[end]}"><u>{escape(text)}</u></annotationBlock>'
        for start, end, text, name in _in_time(tiers)
    )
    return _saved(
        stem.with_suffix(".xml"),
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{people}</teiHeader><text>'
        f'<timeline unit="s">{line}</timeline><body>{body}</body></text></TEI>',
    )


TRANSCRIPTS = [
    short_textgrid,
    chronological_textgrid,
    binary_textgrid,
    elan,
    exmaralda,
    transcriber,
    chat,
    folker,
    tei,
]


def csv_table(stem, table):
    return _saved(stem.with_suffix(".csv"), table.to_csv(index=False))


def aligned_table(stem, table):
    cells = [list(table), *table.astype(str).to_numpy().tolist()]
    lines = ("".join(cell.ljust(40) for cell in row) for row in cells)
    return _saved(stem.with_suffix(".txt"), "\n".join(lines))


def workbook(stem, table):
    table.to_excel(stem.with_suffix(".xlsx"), index=False)
    return stem.with_suffix(".xlsx")


def parquet(stem, table):
    table.to_parquet(stem.with_suffix(".parquet"))
    return stem.with_suffix(".parquet")


def nemo(stem, table):
    spans = {"offset": table["start"], "duration": table["end"] - table["start"]}
    rows = table.drop(columns=["start", "end"]).rename(columns={"path": "audio_filepath"})
    lines = map(json.dumps, rows.assign(**spans).to_dict("records"))
    return _saved(stem.with_suffix(".json"), "\n".join(lines))


def kaldi(stem, table):
    stem.mkdir()
    files = {
        "wav.scp": table["path"].map(lambda path: f"{stem.parent / path}"),
        "segments": pd.Series(f"u{n} {r.start} {r.end}" for n, r in table.iterrows()),
        "utt2spk": table["speaker"],
        "utt2dialect": table["dialect"],
        "text": table["text"],
    }
    for name, cells in files.items():
        _saved(stem / name, "".join(f"u{row} {cell}\n" for row, cell in cells.items()))
    return stem


TABLES = [csv_table, aligned_table, workbook, parquet, nemo, kaldi]


def kml(stem, sites):
    marks = "".join(
        f"<Placemark><name>{escape(name)}</name><Point><coordinates>{east},{north},0</coordinates>"
        "</Point></Placemark>"
        for name, (north, east) in sites.items()
    )
    return _saved(
        stem.with_suffix(".kml"),
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}</Document></kml>',
    )


def geojson(stem, sites):
    features = [
        {"properties": {"name": name}, "geometry": {"type": "Point", "coordinates": place[::-1]}}
        for name, place in sites.items()
    ]
    collection = {"type": "FeatureCollection", "features": features}
    return _saved(stem.with_suffix(".geojson"), json.dumps(collection))


def one_cell(stem, sites):
    cells = [f"{north:f}, {east:f}" for north, east in sites.values()]
    return csv_table(stem, pd.DataFrame({"Site": list(sites), "GPS": cells}))


SITES = [kml, geojson, one_cell]
