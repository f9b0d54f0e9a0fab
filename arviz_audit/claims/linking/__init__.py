"""Link each claim to the intervals that it may describe."""
