"""Which moments, sounds and words decided an answer."""
