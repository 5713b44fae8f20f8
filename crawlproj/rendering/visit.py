"""One page in a browser: its requests are answered or refused, and its timers are run ahead until it has settled."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from crawlproj.items import Rendering, Resource
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.routes import settled_body
from crawlproj.parsing.urls import host_of, normalise
from crawlproj.rendering.browser import Browser
from crawlproj.rendering.cdp import BrowserError, Message, StalledError
from crawlproj.rendering.resources import UnavailableError, Wanted

CPU_SECONDS = 10
WALL_SECONDS = 30  # for a page that hangs without working; the time that its requests take does not count
MEMORY_LIMIT = 2**30
MOST_REQUESTS = 300
MOST_STRIDES = 200  # a page that is never quiet is taken as it is after these
WATCH_SECONDS = 0.25
LATE_SECONDS = 0.05  # between looks at a page that waits for an answer which has been sent
UNREPORTED_SECONDS = 5  # after which Chromium is taken to have dropped a script without a word
PAGE_SCRIPT = files(__package__).joinpath("page.js").read_text()


class Visit:
    def __init__(self, browser: Browser, url: str, html: str, get: Callable[[Wanted], Awaitable[Resource]]) -> None:
        self._browser, self._connection = browser, browser.connection
        self._url, self._html, self._get = url, html, get
        self._rendering = Rendering()
        self._frame: str | None = None  # the page's, once it has been given its HTML
        self._shown = self._loaded = self._left = self._crashed = False
        self._scripts: set[str] = set()  # that Chromium has asked for and not yet received
        self._requests = 0
        self._answers: set[asyncio.Task[None]] = set()  # under way
        self._changed = asyncio.Event()
        self._fault: BaseException | None = None

    async def run(self, user_agent: str) -> Rendering:
        """Raises BrowserError, after which the browser is of no further use."""
        work, watch = asyncio.create_task(self._work(user_agent)), asyncio.create_task(self._watch())
        try:
            done, _ = await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
            if work not in done:
                raise watch.result()
            work.result()
            if self._fault:
                raise self._fault
            return self._rendering
        finally:
            self._connection.on_event = None
            for task in (work, watch, *self._answers):
                task.cancel()

    async def _watch(self) -> BaseException:
        """Return once the page has failed, or passed a limit."""
        began, waited = None, 0.0
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            usage = self._browser.usage()
            began = usage.seconds if began is None else began
            waited += 0 if self._answers else WATCH_SECONDS
            if self._crashed or not self._browser.alive:
                return BrowserError("it crashed the browser")
            if (is_busy := usage.seconds - began > CPU_SECONDS) or waited > WALL_SECONDS:
                return (BrowserError if is_busy else StalledError)("its scripts did not end within the time limit")
            if usage.memory > MEMORY_LIMIT:
                return BrowserError("its scripts passed the memory limit")

    async def _work(self, user_agent: str) -> None:
        connection = self._connection
        # A context of its own, so that no page sees the cookies or the storage of another.
        context = await connection.ask("Target.createBrowserContext")
        target = await connection.ask("Target.createTarget", url="about:blank", **context)
        connection.session = (await connection.ask("Target.attachToTarget", flatten=True, **target))["sessionId"]
        connection.on_event = self._on_event
        # Chromium loses a command that the blank page has not answered when the navigation replaces its process.
        await connection.ask("Page.enable")
        if self._browser.chromium:  # it may pause a request long after the page made it, but reports it at once
            connection.tell("Network.enable", maxTotalBufferSize=0)
        connection.tell("Emulation.setUserAgentOverride", userAgent=user_agent)
        await connection.ask("Page.addScriptToEvaluateOnNewDocument", source=PAGE_SCRIPT)
        await connection.ask("Fetch.enable")
        connection.tell("Page.navigate", url=self._url)
        await self._settle()
        await self._take_snapshot()
        connection.on_event = None
        await connection.ask("Target.disposeBrowserContext", **context)

    async def _settle(self) -> None:
        paint = False  # Chromium tells a page what is in view only when it draws a frame
        for _ in range(MOST_STRIDES):
            await self._wait_for_answers()
            if self._left:
                return
            requests, began = self._requests, time.monotonic()
            try:
                state = await self._call("paintAndAdvance" if paint else "advance")
            except BrowserError:
                if self._left:  # leaving a page ends what is being evaluated in it
                    return
                raise
            has_asked = requests != self._requests or bool(self._scripts)
            settled = state == "settled" and not has_asked
            if settled and (paint or not self._browser.chromium):
                return
            paint = settled
            if state == "waiting" and not has_asked:
                await asyncio.sleep(max(LATE_SECONDS - time.monotonic() + began, 0.001))

    async def _wait_for_answers(self) -> None:
        while not self._left and ((is_due := self._answers or not self._loaded) or self._scripts):
            self._changed.clear()
            try:
                async with asyncio.timeout(None if is_due else UNREPORTED_SECONDS):
                    await self._changed.wait()
            except TimeoutError:
                self._scripts.clear()

    async def _take_snapshot(self) -> None:
        try:
            snapshot = await self._call("snapshot")
        except BrowserError:
            snapshot = None
        match snapshot:
            case {"html": str(html), "base": str(base), "refused": list(refused), "error": str(error)}:
                self._rendering.body = settled_body(html, base, self._url)
                self._rendering.unanswered += [f"{what!s:.20} (only GET is sent)" for what in refused[:5]]
                self._rendering.script_error = self._rendering.script_error or " ".join(error[:200].split()) or None
            case _ if not self._rendering.navigation:
                raise BrowserError("it could not be read back from the browser")

    async def _call(self, function: str) -> Any:
        options = {"expression": f"__crawlproj.{function}()", "awaitPromise": True, "returnByValue": True}
        return (await self._connection.ask("Runtime.evaluate", **options)).get("result", {}).get("value")

    def _on_event(self, name: str, event: Message) -> None:
        if name == "Fetch.requestPaused":
            self._on_request(event)
        elif name == "Page.frameNavigated" and event["frame"]["id"] == self._frame:
            self._shown = event["frame"]["url"] != "about:blank"
        elif name == "Page.loadEventFired" and self._shown:  # and not for the blank page before it
            self._loaded = True
        elif name == "Network.requestWillBeSent" and event.get("type") == "Script" and event.get("loaderId"):
            self._scripts.add(event["requestId"])  # a worker's has no loader, and its end is not reported here
        elif name in ("Network.loadingFinished", "Network.loadingFailed"):
            self._scripts.discard(event["requestId"])
        elif name == "Page.frameRequestedNavigation" and event.get("frameId") == self._frame:
            self._on_navigation(event["url"])
        elif name == "Inspector.targetCrashed":
            self._crashed = True
        self._changed.set()

    def _on_navigation(self, url: str) -> None:
        if not self._left and url.startswith(("http:", "https:")):
            self._left, self._rendering.navigation = True, url

    def _on_request(self, event: Message) -> None:
        request_id, kind, request = event["requestId"], event.get("resourceType"), event["request"]
        if kind == "Document" and self._frame is None:
            self._frame = event["frameId"]
            self._fulfil(request_id, 200, "text/html; charset=utf-8", self._html.encode(errors="replace"))
        elif kind == "Stylesheet":  # bundlers' loaders give up on a page whose style sheet fails
            self._fulfil(request_id, 200, "text/css", b"")
        elif request["method"] == "OPTIONS" and "access-control-request-method" in map(str.lower, request["headers"]):
            self._fulfil(request_id, 204, "text/plain", b"")  # Chromium's question before a request to another site
        elif kind in ("Script", "XHR", "Fetch") and not self._left:
            self._requests += 1
            answer = self._answer(request_id, request, kind == "Script", self._requests)
            self._answers.add(task := asyncio.create_task(answer))
            task.add_done_callback(self._answered)
        else:
            if kind == "Document" and event["frameId"] == self._frame:
                self._on_navigation(request["url"])
            self._connection.tell("Fetch.failRequest", requestId=request_id, errorReason="Aborted")

    async def _answer(self, request_id: str, request: Message, is_script: bool, number: int) -> None:
        rendering, url = self._rendering, normalise(request["url"])
        try:
            if request["method"] != "GET":
                raise UnavailableError("only GET is sent")
            if url is None:
                raise UnavailableError("only http and https are fetched")
            if number > MOST_REQUESTS:
                raise UnavailableError(f"a page may make {MOST_REQUESTS} requests")
            wanted = Wanted.script(url, self._url) if is_script else Wanted.data(url, self._url, request["headers"])
            resource = rendering.resources[url] = await self._get(wanted)
        except UnavailableError as error:
            rendering.unanswered.append(f"{request['method']:.10} {request['url']:.200} ({error})")
            if error.may_pass and self._is_own(url):
                rendering.passing_failure = rendering.unanswered[-1]
            self._connection.tell("Fetch.failRequest", requestId=request_id, errorReason="Failed")
        else:
            if resource.status in (404, 410):  # a visitor does without it too
                rendering.script_error = f"GET {url:.200} gave HTTP {resource.status}"
            elif resource.status >= 400:
                rendering.unanswered.append(f"GET {url:.200} (HTTP {resource.status})")
            self._fulfil(request_id, resource.status, resource.content_type, resource.body)

    def _is_own(self, url: str | None) -> bool:
        """Other domains' counters and advertisements fail all the time, at no cost to the page."""
        return url is not None and own_domain(host_of(url)) == own_domain(host_of(self._url))

    def _answered(self, task: asyncio.Task[None]) -> None:
        self._answers.discard(task)
        if not task.cancelled() and task.exception():
            self._fault, self._left = task.exception(), True
        self._changed.set()

    def _fulfil(self, request_id: str, status: int, content_type: str, body: bytes) -> None:
        """Whoever fetched the resource has already checked that the page may read it."""
        origin = "/".join(self._url.split("/", 3)[:3])
        allowed = {"Origin": origin, "Credentials": "true", "Headers": "*, authorization"}
        headers = {"Content-Type": content_type} | {f"Access-Control-Allow-{k}": v for k, v in allowed.items()}
        self._connection.tell(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=status,
            responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
            body=b64encode(body).decode(),
        )
