"""The abstract interpreter, which propagates constants, rcParams and intervals through code."""
