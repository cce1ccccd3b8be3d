"""Synthesises the demo corpus with espeak-ng: python scripts/make_demo.py"""

import csv
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import av

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read

FOLDER = Path(__file__).parents[1] / "src/isogloss/demo"
SPEAKERS, CLIPS = 12, 4
ACCENTS = {
    "en-gb-x-rp": ("Southern English", "London", 51.507, -0.128),
    "en-gb-x-gbcwmd": ("West Midlands", "Birmingham", 52.486, -1.890),
    "en-gb-x-gbclan": ("Lancashire", "Lancaster", 54.047, -2.801),
    "en-gb-scotland": ("Scottish", "Edinburgh", 55.953, -3.188),
    "en-us": ("General American", "Omaha", 41.257, -95.935),
    "en-029": ("Caribbean", "Kingston", 17.971, -76.793),
}
VOICES = [
    "m1",
    "m2",
    "m3",
    "m4",
    "m5",
    "m6",
    "m7",
    "m8",
    "f1",
    "f2",
    "f3",
    "f4",
    "f5",
    "Alex",
    "Alicia",
    "Andrea",
    "Andy",
    "Annie",
    "Denis",
    "Diogo",
    "Gene",
    "Henrique",
    "Hugo",
    "Jacky",
    "Lee",
    "Marco",
    "Mario",
    "Michael",
    "Mike",
    "Nguyen",
    "adam",
    "anika",
    "antonio",
    "aunty",
    "belinda",
    "benjamin",
    "boris",
    "caleb",
    "david",
    "ed",
    "edward",
    "grandma",
    "grandpa",
    "gustave",
    "iven",
    "john",
    "linda",
    "max",
    "michel",
    "miguel",
    "norbert",
    "pablo",
    "paul",
    "pedro",
    "quincy",
    "rob",
    "robert",
    "sandro",
    "shelby",
    "steph",
    "travis",
    "victor",
    "zac",
]
WHO = [
    "My brother",
    "The farmer",
    "Her daughter",
    "A young nurse",
    "Our neighbour",
    "The last bus driver",
    "Your mother",
    "The old goat",
]
DID = [
    "bought a cup of butter",
    "parked the car",
    "asked for more water",
    "took a hot bath",
    "found thirty boats",
    "made a strong face",
    "heard the birds",
    "thought about the price",
]
WHERE = [
    "down by the north gate",
    "after the dance",
    "near the square",
    "outside the house",
    "on the road home",
    "late on Thursday night",
    "under the stars",
]


def speak(text: str, accent: str, voice: list[str], path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wav = Path(scratch) / "speech.wav"
        subprocess.run(
            ["espeak-ng", "-v", f"{accent}+{voice[0]}", *voice[1:], "-w", wav, text], check=True
        )
        frame = av.AudioFrame.from_ndarray(read(Clip(wav))[None], "flt", "mono")
    frame.sample_rate = RATE
    with av.open(path, "w", options={"fflags": "+bitexact"}) as file:
        stream = file.add_stream("libopus", RATE, layout="mono", bit_rate=16_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])


def main() -> None:
    rng = random.Random(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "audio").mkdir(parents=True)
    rows = [["path", "speaker", "dialect", "site", "latitude", "longitude", "text"]]
    for accent, place in ACCENTS.items():
        for number, name in enumerate(rng.sample(VOICES, SPEAKERS)):
            speaker = f"synthetic-{place[1].lower()}-{number:02}"
            voice = [name, "-p", str(rng.randint(30, 70)), "-s", str(rng.randint(145, 185))]
            for clip in range(CLIPS):
                text = f"{rng.choice(WHO)} {rng.choice(DID)} {rng.choice(WHERE)}."
                path = f"audio/{speaker}-{clip}.opus"
                speak(text, accent, voice, FOLDER / path)
                rows.append([path, speaker, *place, text])
    with (FOLDER / "synthetic.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
