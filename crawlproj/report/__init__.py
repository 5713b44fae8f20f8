"""The report as one HTML file, and the local site."""
