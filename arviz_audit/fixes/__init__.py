"""The fixes of `check --fix`, which several rules share."""
