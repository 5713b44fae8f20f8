"""Serves PostgreSQL or Redis on another port, as if it were far away, and counts what is said to PostgreSQL."""

import asyncio
import multiprocessing
from contextlib import contextmanager, suppress

import uvloop

COUNTED = ROUND_TRIPS, STATEMENTS, COMMITS, COMMIT_STATEMENTS, COMMITS_ALONE = range(5)


class Conversation:
    """One connection to PostgreSQL, without TLS. Each of the server's messages is a letter and a length."""

    def __init__(self, counts):
        self._counts, self._asked, self._answered = counts, b"", b""

    def ask(self, data):
        self._asked += data

    def answer(self, data):
        self._answered += data
        while len(self._answered) >= 5 and len(self._answered) > (size := int.from_bytes(self._answered[1:5])):
            letter, self._answered = self._answered[:1], self._answered[1 + size :]
            is_commit = b"update store.crawls set updated_at" in self._asked
            if letter == b"C":
                self._counts[STATEMENTS] += 1
                self._counts[COMMIT_STATEMENTS] += is_commit
            elif letter == b"Z":
                self._counts[ROUND_TRIPS] += 1
                self._counts[COMMITS] += is_commit
                self._counts[COMMITS_ALONE] += is_commit and b"lock_shared" not in self._asked
                self._asked = b""


async def _serve(port, socket_path, seconds, counts, ready):
    loop = asyncio.get_running_loop()

    async def pass_on(reader, writer, hear):
        with suppress(ConnectionError):
            while data := await reader.read(2**20):
                if counts:
                    hear(data)
                loop.call_later(seconds / 2, lambda data=data: writer.is_closing() or writer.write(data))
        loop.call_later(seconds, writer.close)

    async def connected(reader, writer):
        far_reader, far_writer = await asyncio.open_unix_connection(socket_path)
        heard = Conversation(counts)
        await asyncio.gather(pass_on(reader, far_writer, heard.ask), pass_on(far_reader, writer, heard.answer))

    server = await asyncio.start_server(connected, "127.0.0.1", port)
    ready.set()
    await server.serve_forever()


@contextmanager
def relayed(port, socket_path, seconds, count=False):
    """Add so many seconds to each round trip. With `count`, yield a list that `COUNTED` indexes."""
    context = multiprocessing.get_context("fork")
    counts, ready = context.RawArray("q", len(COUNTED)) if count else None, context.Event()
    relay = context.Process(target=lambda: uvloop.run(_serve(port, str(socket_path), seconds, counts, ready)))
    relay.start()
    try:
        ready.wait()
        yield counts
    finally:
        relay.kill()
        relay.join()
