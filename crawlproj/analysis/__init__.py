"""A crawl's analysis from end to end: read by `store`, computed by `graph`, and stored again as tables."""
