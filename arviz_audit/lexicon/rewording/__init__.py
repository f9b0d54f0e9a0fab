"""One TOML file per language, with the words that a sentence may contain to be reworded by a fix."""
