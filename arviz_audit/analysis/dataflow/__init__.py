"""Find the definitions and the uses of a value."""
