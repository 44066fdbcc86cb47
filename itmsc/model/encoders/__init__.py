"""Pretrained encoders, tensor in and tensor out, with one class for each backbone family."""
