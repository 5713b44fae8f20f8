"""TLS and HTTP/2: what current browsers accept is accepted, and Scrapy's settings change that."""

import logging
import socket
import ssl
import subprocess
import warnings
from contextlib import suppress

import h2.config
import h2.connection
import h2.events
import pytest
import tlslite
from cryptography.hazmat.primitives.asymmetric import rsa
from h2.errors import ErrorCodes

from crawlproj.download.errors import (
    CertificateError,
    ConnectError,
    MissingIssuerError,
    ResendError,
    TlsError,
)
from crawlproj.download.handlers.client import COMMON_OPTIONS
from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.download.meta import ISSUERS
from crawlproj.errors import UserError
from tests.support.certificates import Certified
from tests.support.raw import RawServer, kept, wire

OK = wire(b"<p>Hello")
RSA = rsa.generate_private_key(65537, 2048)
either_reader = pytest.mark.usefixtures("any_reader")


def limited(context, version="TLSv1_2", ciphers="DEFAULT"):
    with warnings.catch_warnings(action="ignore"):
        context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    return context


@either_reader
@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "AES256-SHA", "ECDHE-RSA-AES128-SHA"])
def test_rsa_key_exchange_and_cbc_are_accepted(downloads, serve, certify, cipher):
    assert downloads.once(serve(OK, limited(certify(key=RSA), ciphers=cipher)).url()).status == 200


def test_a_short_key_under_a_trusted_root_is_accepted(downloads, serve, certify):
    assert downloads.once(serve(OK, certify(key=rsa.generate_private_key(65537, 1024))).url()).status == 200


class OldServer(RawServer):
    """Speaks TLS 1.2 and knows nothing of secure renegotiation, which OpenSSL cannot be made to forget."""

    def converse(self, stream):
        class Connection(tlslite.TLSConnection):
            def _sendMsgs(self, messages):  # noqa: N802
                for hello in (message for message in messages if isinstance(message, tlslite.messages.ServerHello)):
                    hello.extensions = [each for each in hello.extensions if each.extType != 0xFF01]
                return super()._sendMsgs(messages)

        settings, chain = tlslite.HandshakeSettings(), tlslite.X509CertChain()
        settings.maxVersion = (3, 3)
        chain.parsePemList(self.certified.pem.decode())
        key, connection = tlslite.parsePEMKey(self.certified.key_pem.decode(), private=True), Connection(stream)
        with suppress(tlslite.errors.TLSError):
            connection.handshakeServer(certChain=chain, privateKey=key, settings=settings)
            super().converse(connection)


def test_a_server_without_secure_renegotiation_is_accepted(downloads, root, stack):
    server = stack.enter_context(OldServer(OK))
    server.certified = Certified("www.uni.test", root, key=RSA)
    with socket.create_connection((server.address, server.port)) as plain, pytest.raises(ssl.SSLError, match="LEGACY"):
        ssl.create_default_context().wrap_socket(plain, server_hostname="www.uni.test")
    assert downloads.once(server.url().replace("http:", "https:")).body == b"<p>Hello"


def test_a_certificate_that_fails_only_pythons_strict_flag_is_accepted(downloads, serve, certify):
    server = serve(OK, certify())
    with socket.create_connection((server.address, server.port)) as plain, pytest.raises(ssl.SSLCertVerificationError):
        ssl.create_default_context().wrap_socket(plain, server_hostname="www.uni.test")
    assert downloads.once(server.url()).status == 200


@either_reader
def test_a_page_may_end_with_the_connection_though_tls_was_not_closed(downloads, serve, certify):
    response = downloads.once(serve(wire(b"<p>Hello", length=None), certify()).url())
    assert (response.body, response.flags) == (b"<p>Hello", [])
    assert downloads.once(serve(wire(b"<p>Hello", length=99), certify()).url()).flags == ["dataloss"]


@either_reader
@pytest.mark.parametrize(
    ("details", "reason", "by_trust"),
    [
        ({"name": "other.test"}, "it is for another host name", False),
        ({"days": -1}, "certificate has expired", False),
        ({"issuer": None}, "self-signed certificate", True),
        ({"issuer": Certified("Stranger", authority=True)}, "unable to get local issuer certificate", True),
    ],
)
def test_a_bad_certificate_is_refused_with_its_cure(downloads_with, serve, certify, details, reason, by_trust):
    server = serve(OK, certify(**details))
    with pytest.raises(CertificateError, match=rf"^its certificate is not valid \({reason}\): ") as caught:
        downloads_with().once(server.url())
    assert "DOWNLOAD_VERIFY_CERTIFICATES=False" in str(caught.value)
    assert ("SSL_CERT_FILE" in str(caught.value), caught.value.permanent, server.requests) == (by_trust, True, [])
    assert downloads_with(DOWNLOAD_VERIFY_CERTIFICATES=False).once(server.url()).status == 200


def test_roots_are_also_found_in_a_folder_and_outlast_the_cleaning_of_temporary_files(
    downloads, serve, tmp_path, monkeypatch
):
    root = Certified("In a folder", authority=True)
    (tmp_path / "0123abcd.0").write_bytes(root.pem)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for _ in range(2):
        assert downloads.once(serve(OK, Certified("www.uni.test", root).context()).url()).status == 200
        [made] = tmp_path.glob("*.pem")
        made.unlink()


@either_reader
def test_a_supplied_issuer_is_a_link_and_never_a_root(downloads, serve, root):
    middle = Certified("Middle", root, authority=True)
    leaf = Certified("www.uni.test", middle)
    server = serve(OK, leaf.context())
    assert downloads.once(server.url(), meta={ISSUERS: middle.pem + root.pem}).status == 200
    for meta in ({ISSUERS: middle.pem}, {}):
        with pytest.raises(MissingIssuerError) as caught:
            downloads.once(server.url(), meta=meta)
        assert caught.value.sent == [leaf.pem]
    assert len(server.requests) == 1


@either_reader
def test_a_response_has_its_certificate_on_a_kept_or_resumed_connection_too(downloads, serve, root):
    leaf = Certified("www.uni.test", root)
    server = serve(lambda request: kept(b"<p>Hello") if b"keep" in request else wire(b"", length=None), leaf.context())
    assert [downloads.once(server.url(path)).certificate for path in ("/keep", "/", "/")] == [leaf.der] * 3


def test_versions_and_ciphers_follow_the_settings(downloads_with, serve, certify):
    def works(version, cipher="DEFAULT", **settings):
        with suppress(TlsError):
            return bool(downloads_with(**settings).once(serve(OK, limited(certify(key=RSA), version, cipher)).url()))
        return False

    assert not works("TLSv1")
    assert works("TLSv1", DOWNLOAD_TLS_MIN_VERSION="TLSv1.0")
    assert not works("TLSv1_2", DOWNLOAD_TLS_MIN_VERSION="TLSv1.3")
    assert not works("TLSv1_3", DOWNLOAD_TLS_MAX_VERSION="TLSv1.2")
    assert not works("TLSv1_2", "AES256-SHA", DOWNLOADER_CLIENT_TLS_CIPHERS="ECDHE")
    assert works("TLSv1_2", "AES256-SHA", DOWNLOADER_CLIENT_TLS_CIPHERS="AES256-SHA")


def test_too_old_a_version_names_its_cure(downloads, serve, certify):
    with pytest.raises(TlsError, match=r"^TLS failed .*DOWNLOAD_TLS_MIN_VERSION=TLSv1\.0$"):
        downloads.once(serve(OK, limited(certify(key=RSA), "TLSv1")).url())


@pytest.mark.parametrize(
    "settings",
    [
        {"DOWNLOAD_TLS_MIN_VERSION": "1.2"},
        {"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3", "DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2"},
        {"DOWNLOADER_CLIENT_TLS_CIPHERS": "NO-SUCH"},
    ],
)
def test_an_impossible_setting_is_named(downloads_with, settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        downloads_with(**settings)


def test_the_handshake_is_logged_if_asked_and_no_header_with_it(downloads_with, serve, certify, caplog):
    caplog.set_level(logging.DEBUG, "crawlproj")
    downloads = downloads_with(DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING=True)
    downloads.once(serve(OK, certify()).url(), headers={"Cookie": "secret"})
    assert [word in caplog.text for word in ("TLSv1.3", "CN=Root", "secret")] == [True, True, False]


class HangingUp(RawServer):
    def converse(self, stream):
        stream.recv(9999)
        stream.sendall(self.answer)


@either_reader
def test_a_hang_up_in_the_handshake_may_pass_but_another_protocol_will_not(downloads, stack):
    with pytest.raises(ConnectError, match="closed during the TLS handshake"):
        downloads.once(f"https://www.uni.test:{stack.enter_context(HangingUp(b'')).port}/")
    with pytest.raises(TlsError, match="wrong version number"):
        downloads.once(f"https://www.uni.test:{stack.enter_context(HangingUp(OK)).port}/")


@either_reader
def test_a_handshake_that_never_ends_is_given_up(downloads_with, monkeypatch):
    monkeypatch.setitem(COMMON_OPTIONS, pycurl.CONNECTTIMEOUT, 1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ConnectError, match="timed out"):
        downloads_with(DOWNLOAD_TIMEOUT=0).once(f"https://www.uni.test:{silent.getsockname()[1]}/")


def test_a_server_with_only_finite_field_key_exchange_needs_the_setting(downloads_with, serve, certify, tmp_path):
    group = subprocess.run(
        "openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048".split(), capture_output=True
    )
    (tmp_path / "group.pem").write_bytes(group.stdout)
    context = limited(certify(key=RSA), ciphers="DHE-RSA-AES128-GCM-SHA256")
    context.load_dh_params(tmp_path / "group.pem")
    url = serve(OK, context).url()
    with pytest.raises(TlsError):
        downloads_with().once(url)
    assert downloads_with(DOWNLOADER_CLIENT_TLS_CIPHERS="ALL").once(url).status == 200


class Http2Server(RawServer):
    """Offers both versions. `reply` answers a stream of HTTP/2."""

    def __init__(self, reply, tls):
        tls.set_alpn_protocols(["h2", "http/1.1"])
        self._reply_in_http_2 = reply
        super().__init__(OK, tls)

    def converse(self, stream):
        if stream.selected_alpn_protocol() != "h2":
            return super().converse(stream)
        careless = {"validate_outbound_headers": False, "normalize_outbound_headers": False}
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, **careless))
        connection.initiate_connection()
        while data := stream.recv(65536):
            for event in connection.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    self.requests.append(dict(event.headers))
                    self._reply_in_http_2(connection, event.stream_id)
            stream.sendall(connection.data_to_send())
        return None


def page(connection, stream, *headers, end=True):
    connection.send_headers(stream, [(":status", "200"), ("content-type", "text/html"), *headers])
    connection.send_data(stream, b"<p>Hello", end_stream=end)


def test_http_2_is_spoken_where_it_is_offered(downloads, certify, stack):
    server = stack.enter_context(Http2Server(page, certify()))
    responses = [downloads.once(server.url(path)) for path in ("/a?", "/b|c")]
    assert [(response.protocol, response.body) for response in responses] == [("HTTP/2", b"<p>Hello")] * 2
    assert ([request[b":path"] for request in server.requests], len(server.clients)) == ([b"/a?", b"/b|c"], 1)


@pytest.mark.parametrize(
    "reply",
    [
        lambda connection, stream: connection.reset_stream(stream, ErrorCodes.HTTP_1_1_REQUIRED),
        lambda connection, stream: connection.reset_stream(stream, ErrorCodes.REFUSED_STREAM),
        lambda connection, stream: page(connection, stream, ("upgrade", "h2,h2c"), ("connection", "Upgrade")),
        lambda connection, stream: page(connection, stream, ("content-length", "abc")),
        lambda connection, stream: page(connection, stream, ("content-length", "999")),
    ],
    ids=["HTTP/1.1 required", "refused", "headers of HTTP/1", "odd length", "long length"],
)
def test_a_site_whose_http_2_is_faulty_is_asked_in_http_1_on_a_new_turn(downloads, certify, stack, reply):
    server = stack.enter_context(Http2Server(reply, certify()))
    with pytest.raises(ResendError):
        downloads.once(server.url())
    assert len(server.requests) == 1
    assert downloads.once(server.url()).protocol == "HTTP/1.1"


def test_a_stream_that_is_reset_in_its_body_is_never_taken_for_whole(downloads, certify, stack):
    def reply(connection, stream):
        page(connection, stream, end=False)
        connection.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)

    response = downloads.once(stack.enter_context(Http2Server(reply, certify())).url())
    assert (response.body, response.flags) == (b"<p>Hello", ["dataloss"])
