"""Readers for benchmarks, training sets and users' own tables."""
