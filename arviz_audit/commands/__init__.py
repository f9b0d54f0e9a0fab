"""The implementation of each command, from its target files to a `Result`."""
