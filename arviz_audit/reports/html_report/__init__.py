"""The templates, style sheet and script of the audit page, and the data that they render."""
