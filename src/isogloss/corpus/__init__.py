"""The corpus table, one reader a format, and the checks on its cells."""
