"""The vocabulary of each supported language."""
