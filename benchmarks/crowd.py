"""A class of 40 clients click together. Does each get its own right answer?"""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.material import Material, parser
from benchmarks.served import serving
from itmsc import Analyzer

CLIENTS = 40


def ask(url: str, text: str, photo: Path, targets: list[str]) -> tuple[dict[str, Any], int | None]:
    """One call of `/analyze` through the page's queue: the answer, and the place first shown."""
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        config = client.get("/config").json()
        index = next(each["id"] for each in config["dependencies"] if each["api_name"] == "analyze")
        [path] = client.post(
            "/gradio_api/upload", files={"files": (photo.name, photo.read_bytes())}
        ).json()
        file, session = {"path": path, "meta": {"_type": "gradio.FileData"}}, uuid.uuid4().hex
        request = {
            "data": [text, file, targets, None, None, False],
            "fn_index": index,
            "session_hash": session,
        }
        client.post("/gradio_api/queue/join", json=request).raise_for_status()
        place = None
        with client.stream(
            "GET", "/gradio_api/queue/data", params={"session_hash": session}
        ) as events:
            for line in filter(None, events.iter_lines()):
                event = json.loads(line.removeprefix("data:"))
                if event["msg"] == "estimation" and place is None:
                    place = event["rank"]
                if event["msg"] == "process_completed" and event["success"]:
                    return event["output"]["data"][0], place
    raise RuntimeError("The request failed.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--clicks", type=int, default=10, help="by each client")
    options = arguments.parse_args()
    material = Material(options.data)
    tweets = islice(cycle(material.tweets()), CLIENTS * options.clicks)
    posts = [
        (f"{text} {number}", material.photo((640, 480)), names)
        for number, (text, names) in enumerate(tweets)
    ]
    answers: list[tuple[dict[str, Any], int | None]] = []
    memory, start = [], time.perf_counter()
    with serving() as server, ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, len(posts), CLIENTS):
            answers += pool.map(lambda post: ask(server.url, *post), posts[first : first + CLIENTS])
            memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    print(f"{len(answers)} answers in {time.perf_counter() - start:.0f} s")
    places = [place for _, place in answers if place is not None]
    print(f"{len(places)} were told their place, the furthest back {max(places) + 1}")
    print("MB after each round:", *(f"{size:.0f}" for size in memory))
    analyzer = Analyzer.load()
    pairs = zip(posts, answers, strict=True)
    right = sum(analyzer.analyze(*post).to_dict() == answer for post, (answer, _) in pairs)
    print(f"{right} are exactly what Analyzer gives for the same post")


if __name__ == "__main__":
    main()
