"""The researcher's own fields: how many pages have each, and its commonest values."""

from typing import Any

from crawlproj.report.subject import Subject
from crawlproj.store.queries import page_fields
from crawlproj.store.setups import stored_setup

TITLE, PLACE = "Fields", 44


def gather(subject: Subject) -> dict[str, Any] | None:
    database, crawl_id = subject.database, subject.crawl.id
    fields = page_fields.field_summaries(database, crawl_id)
    asked = stored_setup(database, crawl_id).in_force.get("FIELDS") or ()
    all_shown = not fields or fields[0].total == len(fields)
    empty = sorted({*asked} - {field.name for field in fields}) if all_shown else []
    if not (fields or empty) or not (pages := page_fields.listable_pages(database, crawl_id)):
        return None
    return {
        "pages": pages,
        "empty": empty,
        "fields": [field._asdict() | {"share": field.pages / pages, "rows": _values(field)} for field in fields],
    }


def _values(field: page_fields.Field) -> list[dict[str, Any]]:
    return [{"value": value, "pages": pages} for value, pages in zip(field.commonest, field.counts, strict=True)]
