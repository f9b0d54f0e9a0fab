"""The single source of data about ArviZ and related libraries."""
