"""Which acoustic features a model relies on."""
