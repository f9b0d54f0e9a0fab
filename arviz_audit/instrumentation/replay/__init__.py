"""Re-evaluate the statements that depend on an interval under the alternate defaults."""
