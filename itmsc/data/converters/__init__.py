"""Converters from the public originals to the data folder that docs/data.md describes."""
