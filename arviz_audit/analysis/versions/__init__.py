"""Detect the ArviZ version that a document runs on, was written for, and was saved with."""
