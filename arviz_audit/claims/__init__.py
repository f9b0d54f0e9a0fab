"""Find claims in text and link them to intervals."""
