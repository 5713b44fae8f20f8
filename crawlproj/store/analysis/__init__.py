"""What an analysis reads, and its stored results."""
