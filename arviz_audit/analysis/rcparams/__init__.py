"""Find the code and the files that may change ArviZ's `rcParams`."""
