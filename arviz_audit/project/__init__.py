"""Indexes of the project that contains a file, built lazily and cached for the run."""
