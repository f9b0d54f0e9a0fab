"""Prevent a run from modifying the project or its environment. These modules do not import NumPy."""
