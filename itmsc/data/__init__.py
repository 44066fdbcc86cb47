"""Readers for benchmarks, training sets and users' own tables."""

from pathlib import Path

SHIPPED_DATA = Path(__file__).parent / "shipped"  # model-labelled files made for this project
