"""Time `app.py` from its start to its first answer, against importing its three big libraries."""

import argparse
import subprocess
import sys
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


def first_answer() -> tuple[float, float]:
    start = time.perf_counter()
    with serving() as server:
        photo = handle_file(ROOT / "assets/photographer.jpg")
        client = Client(server.url, verbose=False, analytics_enabled=False)
        client.predict("That tripod is a joy to use", photo, ["tripod"], api_name="/analyze")
        elapsed = time.perf_counter() - start
        time.sleep(2)  # the examples finish in the background
        return elapsed, peak_gigabytes(server.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = range(parser.parse_args().rounds)
    runs = [(seconds(subprocess.run, IMPORTS, check=True), *first_answer()) for _ in rounds]
    imports, answer, memory = map(median, zip(*runs, strict=True))
    print(f"imports {imports:.2f} s, first answer {answer:.2f} s: {answer / imports:.2f}×")
    print("each round:", *(f"{run[1] / run[0]:.2f}" for run in runs))
    print(f"peak memory {memory:.2f} GB")


if __name__ == "__main__":
    main()
