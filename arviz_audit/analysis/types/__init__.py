"""Infer whether an expression is inference data, a table or an array."""
