"""Search over what a crawl gathered, for the `search` command and the local site."""
