"""Web archives in and out: ARC, WARC, WAT and .tofrom."""
