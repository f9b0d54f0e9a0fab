"""API snapshots and change tables for ArviZ, PyMC and Bambi."""
