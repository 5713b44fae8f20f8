from contextlib import ExitStack
from functools import partial

import pytest

from crawlproj.download.handlers import http
from tests.support.certificates import Certified
from tests.support.downloading import Downloads
from tests.support.raw import RawServer


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda *args, **options: stack.enter_context(RawServer(*args, **options))


@pytest.fixture
def downloads_with(stack):
    return lambda **settings: stack.enter_context(Downloads(**settings))


@pytest.fixture
def downloads(downloads_with):
    return downloads_with()


@pytest.fixture(params=["libcurl", "lenient"])
def any_reader(request, monkeypatch):
    """Run a test with each of the two readers."""
    if request.param == "lenient":
        monkeypatch.setattr(http, "Site", partial(http.Site, http.Dialect.LENIENT))


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An authority that is trusted, here and in any process that starts afterwards."""
    root = Certified("Root", authority=True)
    (tmp_path / "root.pem").write_bytes(root.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    return root


@pytest.fixture
def certify(root):
    """Make a server's TLS context."""
    return lambda name="www.uni.test", issuer=root, **details: Certified(name, issuer, **details).context()
