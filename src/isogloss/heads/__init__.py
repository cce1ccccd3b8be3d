"""From a vector to a calibrated answer: a label, a place, and whether the speech is familiar."""
