"""Time `app.py` from its start to its first answer, against importing its three big libraries."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from gradio_client import Client, handle_file

from benchmarks.material import seconds
from benchmarks.served import ROOT, serving

IMPORTS = [sys.executable, "-c", "import os, torch, transformers, gradio; os._exit(0)"]


def peak_gigabytes(pid: int) -> float:
    """Linux only. It counts mapped files too."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def first_answer(graphs: str) -> tuple[float, float]:
    """The seconds to a first answer, and the peak memory after an answer for every sample."""
    start, times = time.perf_counter(), []
    with serving(ITMSC_GRAPH_CACHE=graphs) as server:
        client = Client(server.url, verbose=False, analytics_enabled=False)
        for photo in sorted((ROOT / "assets").glob("*.jpg"), reverse=True):
            client.predict(
                "What a sight this is", handle_file(photo), ["sight"], api_name="/analyze"
            )
            times.append(time.perf_counter() - start)
        return times[0], peak_gigabytes(server.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = range(parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as graphs:
        print("first start, which converts: {:.1f} s, peak {:.2f} GB".format(*first_answer(graphs)))
        runs = [
            (seconds(subprocess.run, IMPORTS, check=True), *first_answer(graphs)) for _ in rounds
        ]
    imports, answer, memory = map(median, zip(*runs, strict=True))
    print(f"later starts: imports {imports:.2f} s, answer {answer:.2f} s: {answer / imports:.2f}×")
    print("each round:", *(f"{run[1] / run[0]:.2f}" for run in runs))
    print(f"peak memory {memory:.2f} GB")


if __name__ == "__main__":
    main()
