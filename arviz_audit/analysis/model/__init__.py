"""The abstract values that the interpreter computes, and the semantic model that it builds."""
