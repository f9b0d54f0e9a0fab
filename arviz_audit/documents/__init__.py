"""Parse each file format into code and text blocks that map back to the file's bytes."""
