"""The sentence model, MiniLM: a unit vector for the meaning of a text, worked out once for each distinct text.

It takes milliseconds a text, so a crawl awaits `embed_ahead`, after which `embed_sentences` only looks up.
"""

import asyncio
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import batched, groupby
from typing import Any

import numpy as np

from crawlproj.focus.model_files import NETWORK, model_folder
from crawlproj.focus.vectors import DIMENSIONS, Floats, token_ids, unit
from crawlproj.runtime.cache import RecentCache
from crawlproj.runtime.processes import CORES

MOST_TOKENS = 128  # of a text; the rest is not read
CACHED_TEXTS = 30_000
BATCH = 64  # texts of one length
# The network is quantised by the range of each batch, so a text's vector depends slightly on the others.
# Long texts gain no speed from a batch and decide verdicts, so they go alone.
LONGEST_BATCHED = 16  # tokens
LONG_TEXT, JOB_TEXTS = 100, 24  # characters; the shorter texts that a thread takes at a time
_START, _END = 101, 102

_known: RecentCache[str, Floats] = RecentCache(CACHED_TEXTS)
_under_way: dict[str, asyncio.Future[Floats]] = {}
_threads = ThreadPoolExecutor(min(CORES, 4), "sentences")
_loading = threading.Lock()


def embed_sentences(texts: Sequence[str]) -> Floats:
    """Return a unit vector for each text, and zeros for one without words."""
    found = {text: _known.get(text) for text in texts}
    if new := [text for text, vector in found.items() if vector is None]:
        found |= _remember(new, _run(new))
    return np.array([found[text] for text in texts], np.float32).reshape(len(texts), DIMENSIONS)


async def embed_ahead(texts: Iterable[str]) -> None:
    """Embed in another thread those of the texts that are neither known nor under way, and wait for all."""
    unknown = [text for text in dict.fromkeys(texts) if _known.get(text) is None]
    new = sorted((text for text in unknown if text not in _under_way), key=len)
    # A long text goes alone, so that one page's work is spread over the threads while the crawl waits for it.
    for long, texts_alike in groupby(new, lambda text: len(text) > LONG_TEXT):
        for job in batched(texts_alike, 1 if long else JOB_TEXTS, strict=False):
            _start(job)
    await asyncio.shield(asyncio.gather(*{_under_way[text] for text in unknown}))


def _start(texts: Sequence[str]) -> None:
    def finish(job: asyncio.Future[Floats]) -> None:
        for text in texts:
            del _under_way[text]
        if not (job.cancelled() or job.exception()):
            _remember(texts, job.result())

    job = asyncio.get_running_loop().run_in_executor(_threads, _run, texts)
    job.add_done_callback(finish)
    _under_way.update(dict.fromkeys(texts, job))


def _remember(texts: Sequence[str], vectors: Floats) -> dict[str, Floats]:
    found = {text: vector.astype(np.float16) for text, vector in zip(texts, vectors, strict=True)}
    for text, vector in found.items():
        _known[text] = vector
    return found


def _run(texts: Sequence[str]) -> Floats:
    """Run the network on texts of equal length together, which needs no padding, and average over the tokens."""
    with _loading:
        session = _session()
        tokens = [token_ids(text[: 16 * MOST_TOKENS])[:MOST_TOKENS] for text in texts]
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    by_length = sorted((n for n, ids in enumerate(tokens) if ids), key=lambda n: len(tokens[n]))
    for length, alike in groupby(by_length, lambda n: len(tokens[n])):
        for batch in batched(alike, BATCH if length <= LONGEST_BATCHED else 1, strict=False):
            ids = np.array([[_START, *tokens[n], _END] for n in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[list(batch)] = session.run(None, inputs)[0].mean(1)
    return unit(vectors)


@cache
def _session() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime would report its use to its makers
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model_folder() / NETWORK, options, ["CPUExecutionProvider"])
