"""A tiny invented original of each public source, in its published layout."""

import json

from PIL import Image

from itmsc.config import LABELS
from itmsc.data import SHIPPED_DATA
from itmsc.data.tables import read_json_lines

BENCHMARK = "index\t#1 Label\t#2 ImageID\t#3 String\t#3 String\n1\t2\t{}.jpg\tGo $T$\tReds\n"
HELD_OUT = {"2015/dev": "1", "2015/test": "2", "2017/dev": "O_3", "2017/test": "16_05_4"}
THREE_LINES = "The $T$ is Bad , a poor $T$\nDisk Drive\n-1\n$T$ wins\nit\n1\n"
BOXES = """<annotation><size><width>200</width><height>100</height></size>
<object><name>1</name><name>2</name>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>100</xmax><ymax>101</ymax></bndbox></object>
<object><name>3</name><nobndbox>1</nobndbox></object></annotation>"""

# The first shipped rows of each split. A post's text must be long enough to hold their spans.
MVSA = {
    split: list(read_json_lines(SHIPPED_DATA / f"mvsa-labels-{split}.jsonl"))[:count]
    for split, count in {"train": 6, "dev": 2, "test": 1}.items()
}
POSTS = [row["id"] for rows in MVSA.values() for row in rows]
BROKEN_POST, SHORT_POST, UNLABELLED_POST = *POSTS[:2], 99_999
AIRLINES = "tweet_id,airline_sentiment,airline_sentiment_confidence,airline,text,tweet_coord\n"


def coco_captions(*numbers):
    notes = [{"image_id": n, "caption": f"Café {n}. "} for n in numbers]
    return json.dumps({"annotations": notes})


def coco_instances(number):
    boxes = [(1, [20, 10, 80, 40]), (1, [0, 0, 2, 1]), (2, [0, 0, 10, 10])]
    notes = {
        "images": [{"id": number, "file_name": f"00{number}.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "teddy bear"}, {"id": 2, "name": "fork"}],
        "annotations": [{"image_id": number, "category_id": c, "bbox": box} for c, box in boxes],
    }
    return json.dumps(notes, indent=1)


TEXTS = {
    "topics.tsv": (
        "1\tacme\t-2\tAcmeville hates ACME &amp; me\n"
        '2\tacme\t-1\t"Acme, the ""best"" one"\n'
        '3\t#go\t0\t"Unclosed #go\n'
        "4\tacme\t1\tNot Available\n"
    ),
    "more.tsv": "5\tacme\t1\tacme ok\t\n6\tacme\t2\tacme 🎉\n",
    "gold.txt": "".join(f"{n}\tacme\t1\tAcme number {n}\n" for n in range(24)),
    "news.jsonl": '{"sentence_normalized": "“Ann” beat Bo.", "targets": '
    '[{"from": 1, "to": 4, "polarity": 6.0}, {"from": 11, "to": 13, "polarity": 2.0}]}\n',
    "three.raw": THREE_LINES,
    "words.tsv": (
        '1\t#go\tpositive\t"Go, #GO &amp; win"\t\n2\tact\toff topic\tact\n3\tact\tneutral\tactor\n'
    ),
    "air.csv": AIRLINES
    + '1,negative,1.0,United,"@JetBlue is free; @United &amp; ""co"" are\nnot","[1, 2]"\n'
    "2,positive,1,Delta,@JetBlue thanks,\n3,neutral,1,Delta,@JetBlue thanks,\n"
    "4,positive,0.68,American,@AmericanAir fine,\n5,neutral,1,United,@unitedway hello,\n"
    + "".join(f"{n},neutral,1,US Airways,@USAirways flight {n},\n" for n in range(6, 60)),
    "fin.csv": "S No.,Title,Decisions,Words\n"
    "1,Golden day for gold; Tin dull,\"{'Tin': 'negative', 'Gold': 'positive'}\",6\n"
    "2,Acmes chief quits,{'Acme': 'neutral'},3\n3,Bo's up,{'Bo's': 'positive'},2\n"
    + "".join(f"{n},Acme rises {n},{{'Acme': 'positive'}},3\n" for n in range(4, 60)),
    "mams.dat": "The $T$, sadly, was Cold.\nSoup\nNegative\n",
    "mams.inference": "Fine [ASP]wine list[ASP]! !sent! Positive\n",
    "oasis.csv": ",Theme,Category,Source,Valence_mean,Valence_SD\r"
    "I1,Acorns 1 ,Object,Pixabay,4.68627,0.9\rI2,Dog attack 12,Animal,Flickr/A B,2,1.1\r"
    "I3,Nude man 1,Person,Flickr,4,1\rI4,Acorns 2,Object,Pixabay,4,1",
    "labels.txt": "guid,tag\n"
    + "".join(f"{n},{LABELS[n % 3]}\n" for n in [*POSTS, UNLABELLED_POST]),
    **{f"posts/{n}.txt": f"Post {n} {'x' * 140}\n" for n in [*POSTS, UNLABELLED_POST]},
    f"posts/{SHORT_POST}.txt": "x",
    f"posts/{BROKEN_POST}.jpg": "not a picture",
    "tags.txt": "".join(
        f"IMGID:{n}\nAnn\tB-PER\nLee\tI-PER\n{n}\tO\n\n" for n in [*range(1, 40), "O_3", "16_05_4"]
    ),
    **{
        f"entities/Sentences/{n}.txt": f"[/EN#1/people A man] sees {n} on [/EN#3/scene a hill] .\n"
        "Here is [/EN#2/animals/people a rider] .\n"
        for n in range(82)
    },
    **{f"entities/Annotations/{n}.xml": BOXES for n in range(82)},
    "tiny/annotations/captions_train2017.json": coco_captions(7, 7),
    "tiny/annotations/captions_val2017.json": coco_captions(8),
    "tiny/annotations/instances_train2017.json": coco_instances(7),
    "tiny/annotations/instances_val2017.json": coco_instances(8),
    "captions.json": coco_captions(9, 8, 9, 7),
    "web.tsv": "a quiet lake .\thttp://example.com/a.jpg\n",
    "blip.txt": "12.jpg :a sign : open\n17_06_1.jpg :\n",
    "later.txt": "O_5.jpg :two dogs\n",
    "clauses.toml": 'negative = "[PER] fell|the [soup] is cold"\nneutral = "[PER] sat"\n'
    'positive = "I love the [view]"\n',
}
PICTURES = [
    *(f"posts/{n}.jpg" for n in [*POSTS[1:], UNLABELLED_POST]),
    *(f"rated/{name}.jpg" for name in ("Acorns 1 ", "Dog attack 12", "Nude man 1")),
    *(f"photos/{n}_ab12.jpg" for n in [*range(80), 99]),
    "tiny/train2017/007.jpg",
    "tiny/val2017/008.jpg",
]
COMMANDS = {
    "semeval2015": "words.tsv",
    "semeval2016": "topics.tsv more.tsv",
    "semeval2017": "gold.txt",
    "newsmtsc": "news.jsonl",
    "dong2014": "three.raw",
    "laptops": "three.raw",
    "restaurants": "three.raw",
    "airlines": "air.csv",
    "sentfin": "fin.csv",
    "mams": "mams.dat mams.inference",
    "oasis": "oasis.csv rated",
    "mvsa": "labels.txt posts",
    "gmner": "tags.txt",
    "flickr": "photos entities",
    "coco": "tiny captions.json",
    "conceptual": "web.tsv",
    "blip2": "later.txt blip.txt",
    "clauses": "clauses.toml",
}


def write(path, text, encoding="utf-8", newline="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding, newline=newline)


def lay_out(folder, **spelling):
    for name, text in TEXTS.items():
        write(folder / name, text, **spelling)
    for name in PICTURES:
        (folder / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (20, 10), "red").save(folder / name)
    for name, image in HELD_OUT.items():
        write(folder / f"data/twitter{name}.tsv", BENCHMARK.format(image))
    return folder
