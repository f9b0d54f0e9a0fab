"""One module for each value of `--format`."""
