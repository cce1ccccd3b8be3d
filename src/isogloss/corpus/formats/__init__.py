"""A module for each format that a corpus or a sheet may have, and their registry."""
