"""Replace sampler calls with draws from a saved file, or with those that `verify` recorded."""
