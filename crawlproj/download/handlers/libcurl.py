"""pycurl, with its OpenSSL set to accept old servers as browsers do. Import it from here."""

import ctypes
from importlib.resources import as_file, files

import pycurl
from pycurl import _pycurl

__all__ = ["pycurl"]


def _configure_openssl() -> None:
    """pycurl has no option for this, and the OpenSSL in its wheel reads no configuration unless it is told to."""
    if load := getattr(ctypes.CDLL(_pycurl.__file__), "CONF_modules_load_file", None):
        with as_file(files(__package__) / "openssl.cnf") as path:
            load(bytes(path), None, ctypes.c_ulong(0))


_configure_openssl()
