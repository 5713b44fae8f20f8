"""The orders in which a focused crawl fetches: they connect `focus` to the frontier and the database."""
