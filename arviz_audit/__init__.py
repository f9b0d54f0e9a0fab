"""Find, explain and port what ArviZ 1's new default interval changes."""

__version__ = "0.3.0"
