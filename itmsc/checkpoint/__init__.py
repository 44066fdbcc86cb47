"""Checkpoints and pretrained backbones: their manifest, their shards and the hub."""
