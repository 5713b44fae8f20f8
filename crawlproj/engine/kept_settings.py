"""A crawl keeps each setting that was given with -s, until it is given anew, dropped, or edited in settings.py."""

import json
import os
from dataclasses import dataclass, replace
from typing import Any

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings
from scrapy.utils.project import ENVVAR

from crawlproj import __version__
from crawlproj.engine.definition import is_carried_on
from crawlproj.engine.setting_kinds import belongs_to_one_run, is_secret, stored_value
from crawlproj.engine.settings_check import PRESETS
from crawlproj.frontier.definition import Definition
from crawlproj.store.crawls import find_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id
from crawlproj.store.setups import Setup, stored_setup

GIVEN = SETTINGS_PRIORITIES["cmdline"]
KEPT = GIVEN - 5  # above the spider's own


@dataclass(frozen=True)
class Restored:
    last: Setup
    now: Setup
    carried: list[str]  # kept settings that this run was not given
    missing: list[str]  # secrets that an earlier run was given, and this one was not

    def settled(self, settings: BaseSettings) -> Restored:
        """Add the values in force, once the preset has been applied."""
        values = _values(settings, SETTINGS_PRIORITIES["project"])
        in_force = {name: value for name, value in values.items() if not is_secret(name, value)}
        return replace(self, now=replace(self.now, in_force=in_force))


def restore_settings(settings: BaseSettings, spider: type[Spider], definition: Definition) -> Restored:
    """Put in force what the crawl keeps. Doing so again changes nothing."""
    with Database(settings["DATABASE_URL"]) as database:
        crawl = find_crawl(database, definition.name)
        carried_on = crawl and crawl.spider == definition.spider and is_carried_on(crawl, definition)
        last = stored_setup(database, crawl.id) if crawl and carried_on else Setup()
    before = BaseSettings(last.in_force)
    last = replace(last, in_force={name: stored_value(before, name) for name in last.in_force})

    given, written = _values(settings, GIVEN), _written(spider)
    # Another version or another project has other values, which are no edits.
    source = f"{os.environ.get(ENVVAR)} {__version__}"
    hashes = {name: _hash(written, name) for name in (*last.kept, *given)}
    edited = {name for name, was in last.overridden.items() if source == last.source and hashes.get(name, was) != was}
    outdone = {*given, *edited, *PRESETS.get(str(given.get("PRESET")).lower(), ())}
    carried = {name: value for name, value in last.kept.items() if name not in outdone}
    settings.update(carried, KEPT)

    secrets = {name for name, value in given.items() if is_secret(name, value)}
    kept = carried | {name: value for name, value in given.items() if name not in secrets}
    missing = [name for name in last.secrets if name not in given and not _holds_secret(written, name)]
    now = Setup(kept, {}, source, {name: hashes[name] for name in kept}, sorted({*secrets, *missing}))
    return Restored(last, now, sorted(carried), missing)


def _values(settings: BaseSettings, least_priority: int) -> dict[str, Any]:
    names = (name for name in settings if isinstance(name, str) and (settings.getpriority(name) or 0) >= least_priority)
    values = {name: stored_value(settings, name) for name in names}
    return {name: value for name, value in values.items() if not belongs_to_one_run(name, value)}


def _written(spider: type[Spider]) -> Settings:
    """Return the settings that settings.py and the spider give by themselves."""
    written = Settings()
    if module := os.environ.get(ENVVAR):
        written.setmodule(module, "project")
    spider.update_settings(written)
    return written


def _holds_secret(settings: BaseSettings, name: str) -> bool:
    return bool(settings[name]) and is_secret(name, stored_value(settings, name))


def _hash(settings: BaseSettings, name: str) -> int:
    if _holds_secret(settings, name):
        return 0
    value = settings[name] if isinstance(settings[name], str) else stored_value(settings, name)
    return row_id(0, json.dumps(value, sort_keys=True))
