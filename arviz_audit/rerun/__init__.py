"""Execute a document once and observe its intervals under the defaults of both major versions."""
