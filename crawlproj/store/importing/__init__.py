"""Loading archives and edge lists into a crawl."""
