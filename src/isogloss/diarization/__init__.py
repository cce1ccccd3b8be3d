"""Who speaks when, which voice is the informant, and cleaning."""
