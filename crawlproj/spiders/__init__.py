"""One short file for each spider: its scope, and how it ranks links."""
