"""Every setting that crawlproj reads."""

BOT_NAME = "crawlproj"
COMMANDS_MODULE = "crawlproj.commands"
SPIDER_MODULES = ["crawlproj.spiders"]
DATABASE_URL = None
