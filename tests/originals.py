"""A tiny invented original of each public source, in its published layout."""

import json

from PIL import Image

from itmsc.config import LABELS

BENCHMARK = "index\t#1 Label\t#2 ImageID\t#3 String\t#3 String\n1\t2\t{}.jpg\tGo $T$\tReds\n"
HELD_OUT = {"2015/dev": "1", "2015/test": "2", "2017/dev": "O_3", "2017/test": "16_05_4"}
THREE_LINES = "The $T$ is Bad , a poor $T$\nDisk Drive\n-1\n$T$ wins\nit\n1\n"
BOXES = """<annotation><size><width>200</width><height>100</height></size>
<object><name>1</name><name>2</name>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>100</xmax><ymax>101</ymax></bndbox></object>
<object><name>3</name><nobndbox>1</nobndbox></object></annotation>"""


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
    "labels.txt": "guid,tag\n" + "".join(f"{n},{LABELS[n % 3]}\n" for n in range(63)),
    **{f"posts/{n}.txt": f"Post {n}\n" for n in range(30)},
    **{f"posts/{n + 30}.txt": f"RT @fan: Post {n}http://t.co/{n}\n" for n in range(32)},
    "posts/60.jpg": "not a picture",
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
    *(f"posts/{n}.jpg" for n in range(60)),
    *(f"photos/{n}_ab12.jpg" for n in [*range(80), 99]),
    "tiny/train2017/007.jpg",
    "tiny/val2017/008.jpg",
]
COMMANDS = {
    "semeval2016": "topics.tsv more.tsv",
    "semeval2017": "gold.txt",
    "newsmtsc": "news.jsonl",
    "dong2014": "three.raw",
    "laptops": "three.raw",
    "restaurants": "three.raw",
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
