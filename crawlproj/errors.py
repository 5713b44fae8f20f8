"""The failure that a user can cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(Exception):
    """Its message is one sentence that names the cause and the cure. Commands print it without a traceback."""


def one_line(error: BaseException) -> str:
    """Return the gist of a library's error, fit to stand inside a sentence."""
    text = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    return " ".join(text.split()).rstrip(".") or type(error).__name__


@contextmanager
def writing_to(folder: Path, what: str) -> Iterator[None]:
    """Turn a crawl's failure to write into one of its folders, such as on a full disk, into a UserError."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{what} cannot be written to {folder} ({one_line(error)}): see to that, then crawl again."
        ) from error
