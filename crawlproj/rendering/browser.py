"""One browser process, which renders one page at a time: Lightpanda, or else Chromium."""

import asyncio
import json
import os
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil
from websockets.client import ClientProtocol
from websockets.frames import DATA_OPCODES, Frame
from websockets.uri import parse_uri

from crawlproj.items import NO_BROWSER
from crawlproj.rendering.cdp import BrowserError, Connection, NoBrowserError
from crawlproj.runtime.processes import python_module

START_SECONDS = 30
LONGEST_MESSAGE = 2**28
# Every request is answered over CDP. The blocks are for what would bypass that, where there is no network namespace.
LIGHTPANDA_OPTIONS = f"""
    --block-cidrs 0.0.0.0/0 --block-cidrs ::/0 --block-urls ws://* --block-urls wss://* --disable-metrics
    --load-resources iframe
    --http-timeout 0 --watchdog-ms 0 --log-level fatal --cdp-max-message-size {LONGEST_MESSAGE}""".split()
CHROMIUM_OPTIONS = [
    *"""--headless --remote-debugging-pipe --user-data-dir=profile --no-first-run --disable-gpu --disable-breakpad
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --no-pings
    --no-proxy-server --disable-dev-shm-usage --block-new-web-contents --window-size=1920,1080
    --blink-settings=imagesEnabled=false --webrtc-ip-handling-policy=disable_non_proxied_udp""".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Usage(NamedTuple):
    seconds: float  # of CPU, since the browser started
    memory: int  # bytes


class Browser:
    connection: Connection

    def __init__(self, chromium: str | None) -> None:
        """`chromium` is the path of that program, to be used in place of Lightpanda."""
        self.chromium = chromium
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._processes: list[psutil.Process] = []

    async def start(self) -> None:
        with tempfile.TemporaryFile() as log:
            try:
                async with asyncio.timeout(START_SECONDS):
                    start = self._start_chromium if self.chromium else self._start_lightpanda
                    self.connection = await start(log.fileno())
                    await self.connection.ask("Browser.getVersion")
            except (BrowserError, OSError) as error:
                lines = os.pread(log.fileno(), 2**16, 0).decode(errors="replace").strip().splitlines()
                said = next((line for line in lines if "FATAL" in line), lines[-1] if lines else None)
                raise NoBrowserError(f"{NO_BROWSER} can run ({(said or str(error) or 'it hangs')[:200]})") from None

    @property
    def alive(self) -> bool:
        return self._writer is not None and not self.connection.reading.done()

    def usage(self) -> Usage:
        seconds, memory = 0.0, 0
        if self._supervisor and (self.chromium or not self._processes):  # a slow search, and Lightpanda is one process
            with suppress(psutil.NoSuchProcess):
                self._processes = psutil.Process(self._supervisor.pid).children(recursive=True)
        for process in self._processes:
            with suppress(psutil.Error):
                # Each of Chromium's processes counts the same libraries, so the largest stands for the page.
                seconds, memory = seconds + sum(process.cpu_times()[:4]), max(memory, process.memory_info().rss)
        return Usage(seconds, memory)

    async def close(self) -> None:
        supervisor, writer, self._supervisor, self._writer = self._supervisor, self._writer, None, None
        if writer:
            writer.transport.abort()
        if supervisor and supervisor.stdin:
            supervisor.stdin.close()
            await asyncio.to_thread(supervisor.wait)

    async def _start_lightpanda(self, log: int) -> Connection:
        if (package := find_spec("lightpanda")) is None or package.origin is None:
            raise BrowserError("the package lightpanda is not installed")
        folder = _new_folder()
        command = [str(Path(package.origin).with_name("lightpanda")), "serve", "--unix-socket", f"{folder}/cdp"]
        supervisor = self._spawn(folder, command + LIGHTPANDA_OPTIONS, log)
        while self._writer is None:
            if supervisor.poll() is not None:
                raise BrowserError("it ended at once")
            await asyncio.sleep(0.005)
            with suppress(FileNotFoundError, ConnectionRefusedError):
                reader, self._writer = await asyncio.open_unix_connection(f"{folder}/cdp", limit=2**20)
        return await _over_websocket(reader, self._writer)

    async def _start_chromium(self, log: int) -> Connection:
        ours, theirs = socket.socketpair()
        reader, self._writer = _, writer = await asyncio.open_unix_connection(sock=ours, limit=LONGEST_MESSAGE)
        with theirs:
            self._spawn(_new_folder(), [str(self.chromium), *CHROMIUM_OPTIONS], log, theirs.fileno())

        async def messages() -> AsyncIterator[bytes]:
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError):
                while True:
                    yield (await reader.readuntil(b"\0"))[:-1]

        return Connection(messages(), lambda message: None if writer.is_closing() else writer.write(message + b"\0"))

    def _spawn(self, folder: str, command: list[str], log: int, pipe: int | None = None) -> subprocess.Popen[bytes]:
        environment = {"HOME": folder, "TMPDIR": folder, "PATH": os.defpath, "TZ": "UTC"}
        environment |= {"LIGHTPANDA_DISABLE_TELEMETRY": "true", "LIGHTPANDA_DISABLE_CORE_DUMP": "true"}
        job = {"folder": folder, "command": command, "environment": environment, "pipe": pipe}
        self._supervisor = subprocess.Popen(
            python_module("crawlproj.rendering.sandbox", json.dumps(job | {"own_sandbox": bool(self.chromium)})),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=log,
            pass_fds=[] if pipe is None else [pipe],
            env={name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_LIBRARY"))},
            start_new_session=True,  # away from the terminal, and from Ctrl-C
        )
        return self._supervisor


def _new_folder() -> str:
    """The path of a socket is limited to about 100 bytes, which a user's temporary folder may exceed."""
    return tempfile.mkdtemp(prefix="crawlproj-", dir=None if len(tempfile.gettempdir()) < 70 else "/tmp")


async def _over_websocket(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Connection:
    protocol = ClientProtocol(parse_uri("ws://localhost:9222/"), max_size=LONGEST_MESSAGE)
    protocol.send_request(protocol.connect())
    writer.writelines(protocol.data_to_send())
    try:
        protocol.receive_data(await reader.readuntil(b"\r\n\r\n"))
    except asyncio.IncompleteReadError:
        raise BrowserError("it ended at once") from None

    def send(message: bytes) -> None:
        if not (writer.is_closing() or protocol.close_expected()):
            protocol.send_text(message)
            writer.writelines(protocol.data_to_send())

    async def messages() -> AsyncIterator[bytes]:
        parts = []
        with suppress(OSError):
            while not protocol.close_expected() and (data := await reader.read(2**20)):
                protocol.receive_data(data)
                for frame in protocol.events_received():
                    if isinstance(frame, Frame) and frame.opcode in DATA_OPCODES:
                        parts.append(frame.data)
                        if frame.fin:
                            yield b"".join(parts)
                            parts.clear()

    return Connection(messages(), send)
