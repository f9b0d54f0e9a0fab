"""Run a file before and after its port on the same draws, and compare the results."""
