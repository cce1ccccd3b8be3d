"""Charts, maps and pages."""
