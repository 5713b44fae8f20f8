"""The failure that a user can cure."""


class UserError(Exception):
    """Its message is one sentence that names the cause and the cure. Commands print it without a traceback."""


def one_line(error: BaseException) -> str:
    """Return the gist of a library's error, fit to stand inside a sentence."""
    text = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    return " ".join(text.split()).rstrip(".") or type(error).__name__
