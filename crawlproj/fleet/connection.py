"""A worker's connections to its fleet."""

from scrapy.settings import BaseSettings

from crawlproj.fleet.membership import Membership
from crawlproj.fleet.redis_client import RedisClient
from crawlproj.fleet.turns import RedisTurns
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database


class Fleet:
    def __init__(self, settings: BaseSettings, crawl: Crawl) -> None:
        self.redis = RedisClient(settings)
        # A connection of its own for heartbeats, since a commit may wait for other workers'.
        patience = settings.getfloat("DATABASE_PATIENCE")
        self.database = AsyncDatabase(Database(settings["DATABASE_URL"]), crawl, patience, shared=True)
        self.membership = Membership(self.database)
        self.turns = RedisTurns(self.redis, self.membership, settings.getfloat("DOWNLOAD_DELAY"))

    def close(self) -> None:
        self.redis.close()
        self.database.close()
