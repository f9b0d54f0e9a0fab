"""Search the import graph for definitions that can affect a finding."""
