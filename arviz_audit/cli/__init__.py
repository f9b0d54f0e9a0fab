"""The command-line interface: argument parsing, report output and exit codes."""
