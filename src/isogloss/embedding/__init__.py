"""From any number of windows to one vector."""
