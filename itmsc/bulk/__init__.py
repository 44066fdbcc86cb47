"""Analyse a whole table of posts."""
