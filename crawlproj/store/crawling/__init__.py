"""What a running crawl writes and reads."""
