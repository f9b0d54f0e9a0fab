"""Resolve the current kind and level of each interval from versions, saved outputs and reruns."""
