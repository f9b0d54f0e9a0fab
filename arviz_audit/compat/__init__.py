"""The functions that `migrate` copies into users' files. They run on ArviZ 1, and we never import them.

Each takes the arguments of the 0.x function that it stands in for, and gives what that gave. Its name
starts with `legacy_`, its docstring has the words "ArviZ 0.x", and `libraries/compat_index.py` lists it: that
is how `check` knows a copy. They use only the names that ArviZ exports.

The ArviZ beside our own code may be 0.x, so each module tells mypy not to hold its calls against that.
"""
