"""Indexes for questions about one URL. They slow a crawl and add a quarter to its size, so they are made on demand."""

from crawlproj.store.database import Database

INDEXES = {
    "urls_by_url": "store.urls using hash (url)",
    "links_by_target": "store.links using gin (targets)",
}


def add_lookup_indexes(database: Database) -> None:
    """Make the indexes that are missing, without holding up a crawl that is running."""
    for name, definition in INDEXES.items():
        if not database.value("select indisvalid from pg_index where indexrelid = to_regclass(%s)", [f"store.{name}"]):
            database.run(f"drop index concurrently if exists store.{name}")  # an interrupted attempt leaves one
            database.run(f"create index concurrently {name} on {definition}")
    database.run("analyze store.urls, store.links")
