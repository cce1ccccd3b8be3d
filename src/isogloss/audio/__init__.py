"""Decode to 16 kHz mono, find speech, cut windows, transform waveforms."""
