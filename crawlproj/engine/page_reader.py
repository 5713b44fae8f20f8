"""The parser that the settings ask for, in a crawl and for archives alike."""

from scrapy.settings import BaseSettings

from crawlproj.engine.user_agent import robot_name_from
from crawlproj.parsing.fields import compile_fields
from crawlproj.parsing.pages import PageReader


def page_reader(settings: BaseSettings, embedded: bool = False) -> PageReader:
    fields = compile_fields(settings.getdict("FIELDS"))
    return PageReader(robot_name_from(settings), settings.getint("LINK_LIMIT"), embedded, fields)
