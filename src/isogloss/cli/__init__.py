"""The command line: a thin layer over the Python interface.

Commands import what they need when they run, so that `--help` and `predict` start at once.
"""
