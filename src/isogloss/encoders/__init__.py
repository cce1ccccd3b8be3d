"""Waveforms to frames, and the cache that keeps them."""
