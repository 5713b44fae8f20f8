"""What the engine asks of the spiders, rules and pipelines, which it does not import."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

from scrapy import Request

if TYPE_CHECKING:
    from crawlproj.frontier.definition import Definition
    from crawlproj.frontier.strategy import Strategy, StrategyContext
    from crawlproj.items import Page, Target


@runtime_checkable
class YieldsPages(Protocol):
    """A spider whose items are pages, and whose links the frontier follows: `spiders.graph.GraphSpider`."""

    embedded: ClassVar[bool]
    reads_sitemaps: ClassVar[bool]

    def definition(self) -> Definition: ...

    def strategy(self, context: StrategyContext) -> Strategy: ...

    def request_for(self, target: Target) -> Request: ...

    def studies(self) -> list[Any]: ...


@runtime_checkable
class IsRule(Protocol):
    """A spider middleware that is a `middlewares.rule.Rule`."""

    reason: str
    setup: Any
    limits_following: bool

    def hook(self, name: str) -> Callable[..., Any] | None: ...


@runtime_checkable
class StoresPages(Protocol):
    """A pipeline that is a `pipelines.base.PagePipeline`."""

    def process_page(self, page: Page) -> None: ...
