"""Observe interval calls, and compute each under both defaults."""
