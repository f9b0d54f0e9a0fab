"""The rewrite for each changed function, method and result."""
