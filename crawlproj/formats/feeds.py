"""The CSV that `crawl -o FILE.csv` writes."""

from typing import Any

from scrapy.exporters import CsvItemExporter

from crawlproj.formats.spreadsheets import escape_formula


class InertCsvExporter(CsvItemExporter):
    """Keeps a crawled title from running as a formula."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        cell = super().serialize_field(field, name, value)
        return escape_formula(cell) if isinstance(cell, str) else cell
