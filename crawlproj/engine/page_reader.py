"""The parser that the settings ask for, in a crawl and for archives alike."""

from scrapy.settings import BaseSettings

from crawlproj.engine.user_agent import robot_name_from
from crawlproj.parsing.fields import compile_fields
from crawlproj.parsing.mime import FEED_TYPES, PDF
from crawlproj.parsing.pages import PageReader


def page_reader(settings: BaseSettings, embedded: bool = False, feeds: bool = False) -> PageReader:
    fields = compile_fields(settings.getdict("FIELDS"))
    further = set(FEED_TYPES if feeds and settings.getbool("SITEMAPS_ENABLED") else ())
    further.update([PDF] * settings.getbool("READ_PDF"))
    return PageReader(robot_name_from(settings), settings.getint("LINK_LIMIT"), embedded, fields, frozenset(further))
