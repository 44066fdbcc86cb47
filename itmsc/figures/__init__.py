"""Figures drawn from plain results, never from a model."""
