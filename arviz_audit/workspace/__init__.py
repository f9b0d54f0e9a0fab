"""Discover the target files and resolve their settings."""
