"""Discover the rules, select among them, and run them on a document."""
