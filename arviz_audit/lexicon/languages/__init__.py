"""One TOML file of vocabulary per language; `docs/claims.md` explains the keys."""
