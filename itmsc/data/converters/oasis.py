"""Photographs that people rated from very bad to very good."""

from pathlib import Path

from tqdm import tqdm

from itmsc.data.converters.conversion import Conversion
from itmsc.data.converters.originals import expecting, table_rows

# Themes go by their first word, so that "dog" and "dog attack" share a split.
_DEV = """bee candle car children chipmunk city cliff cold depressed dirt dock dog excited fireman
funeral gargoyle happy keys lightning memorial musician nature opossum paper party picnic pigeon
pinecone prison rafting railroad rugby sad satellite skier sky sleepy street tickling waterfall"""
# Nudity, gore and hate symbols are among these.
_LEFT_OUT = """angry animal astronaut bdsm beach bear billiards bird bloody boat bored bottle bricks
building camping celebration cheerleader child clean coffee couple dead desert destruction dummy
feces fire football frisbee frustrated gazing hang injury intensity jail kkk lake lava massage
neonazi nude phone police pollution present pumpkin road rooster severed shot skinhead smiling snake
soccer soldiers soup stingray sunset surgery swingset tiger timber traffic tumor volcano wall weapon
yarn zebra"""


def oasis(made: Conversion, ratings: Path, pictures: Path) -> None:
    files = {file.stem.strip(): file for file in pictures.glob("*.jpg")}
    rows = list(table_rows(ratings, "Theme"))
    for place, cells in tqdm(rows, desc="oasis", leave=False, disable=None):
        with expecting(place, "a numbered Theme, a Category, and a Valence_mean from 1 to 7"):
            name, valence = cells["Theme"].strip(), float(cells["Valence_mean"])
            theme, _ = name.lower().rsplit(" ", 1)
            if not 1 <= valence <= 7:
                raise ValueError(f"it is {valence}")
            row = {"image": f"{name}.webp", "theme": theme, "kind": cells["Category"].lower()}
        group = theme.split()[0]
        if group in _LEFT_OUT.split():
            made.skipped["the theme is left out"] += 1
        elif name not in files:
            made.skipped["the picture is missing or broken"] += 1
        elif made.add_picture("oasis/images.zip", row["image"], files[name]):
            split = "dev" if group in _DEV.split() else "train"
            made.files[f"oasis/pictures-{split}.jsonl"].append(row | {"valence": round(valence, 2)})
