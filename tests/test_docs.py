"""The reference is complete, and the manual's links lead somewhere."""

import pkgutil
import re
from pathlib import Path

from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

import crawlproj.commands

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_command_and_spider_is_listed():
    commands = [module.name for module in pkgutil.iter_modules(crawlproj.commands.__path__) if not module.ispkg]
    spiders = SpiderLoader(Settings({"SPIDER_MODULES": ["crawlproj.spiders"]})).list()
    assert [
        name
        for name in [*commands, *spiders]
        if not re.search(rf"(?m)^\| (`[^|]*`, )?`{name}[ `]", page("commands.md"))
    ] == []


def test_every_setting_is_listed():
    for_users = (ROOT / "crawlproj" / "settings.py").read_text().partition("\nLOG_FORMAT")[0]
    assert [name for name in re.findall(r"(?m)^[A-Z_]+\b", for_users) if f"`{name}`" not in page("settings.md")] == []


def test_every_view_and_column_is_listed(database):
    sections = dict(re.findall(r"(?ms)^## (\w+)\n(.*?)(?=^## |\Z)", page("tables.md")))
    columns = database.rows(
        "select table_name, column_name from information_schema.columns where table_schema = 'public'"
    )
    assert len(columns) > 30
    assert [(t, c) for t, c in columns if c != "crawl" and f"`{c}`" not in sections.get(t, "")] == []


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    pages = sorted((ROOT / "docs").glob("*.md"))
    assert [path.name for path in pages if f"docs/{path.name}" not in (ROOT / "README.md").read_text()] == []
    for source in [ROOT / "README.md", ROOT / "CHANGELOG.md", *pages]:
        for name, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text()):
            target = source.parent / name if name else source
            assert target.exists(), (source.name, name)
            if heading:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert heading in [re.sub(r"[^\w-]", "", text.replace(" ", "-")) for text in headings], (
                    source,
                    heading,
                )
