"""The full-text index, and queries on it."""
