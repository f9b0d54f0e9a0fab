"""Static analysis that determines the kind and level of each interval in a document."""
