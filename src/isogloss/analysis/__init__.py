"""The acoustic probe."""
