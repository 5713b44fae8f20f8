"""A parser process: it applies one function to the items that it is sent, within limits on time and memory.

Each message, either way, is a pickle behind its length. The first brings the function, and is answered by READY. Each
further one is a list of items, and is answered by the list of their results.
"""

import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from crawlproj.parsing.limits import MEMORY_LIMIT, ParseError, restart_clock, unparsable
from crawlproj.runtime.processes import calm_collector

READY = b"!"
LENGTH_BYTES = 8


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(LENGTH_BYTES) + data


def _messages() -> Iterator[Any]:
    source = sys.stdin.buffer
    while len(data := source.read(length := int.from_bytes(source.read(LENGTH_BYTES)))) == length > 0:
        yield pickle.loads(data)


def _attempt[T, R](function: Callable[[T], R], item: T) -> R | ParseError:
    restart_clock()
    try:
        return function(item)
    except ParseError as error:
        return error
    except Exception as error:
        return ParseError(unparsable(error))


def serve() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    calm_collector()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's function prints must not be taken for a reply

    def send(message: bytes) -> None:
        replies.write(message)
        replies.flush()

    messages = _messages()
    if not (setup := next(messages, None)):
        return
    function, warm_up = setup
    if warm_up:
        warm_up()
    send(READY)
    for items in messages:
        send(framed([_attempt(function, item) for item in items]))


if __name__ == "__main__":
    serve()
