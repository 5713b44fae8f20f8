"""Where a page goes once it is parsed."""
