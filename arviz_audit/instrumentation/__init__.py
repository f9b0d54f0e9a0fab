"""The instrumentation, which runs inside the user's kernel and requires only Python 3.9 and NumPy.

The kernel loads this package by path under another name. Its modules must therefore use relative imports, and
must not import the rest of `arviz_audit`.
"""
