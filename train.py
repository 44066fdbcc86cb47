"""Train a checkpoint: `python train.py --help`."""

import sys

from itmsc.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
