"""Capture the values that a version under `verify` prints, displays, draws, raises and writes."""
