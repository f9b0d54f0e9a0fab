"""Read, write and apply a baseline of accepted findings."""
