"""Pretrained models that turn a window into frames: a module for each family."""
