"""Splits, scores, intervals, tests and the audit."""
