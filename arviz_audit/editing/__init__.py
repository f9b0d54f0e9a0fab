"""Plan range edits, apply them to the original bytes, and write the result safely."""
