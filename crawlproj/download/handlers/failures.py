"""What an error of libcurl's means, in a phrase that can stand as a page's `error`."""

import errno
import os
import re

from crawlproj.download.errors import (
    CUT_SHORT,
    CertificateError,
    ConnectError,
    CutShortError,
    FetchError,
    LocalNetworkError,
    MissingIssuerError,
    ProxyError,
    TlsError,
)
from crawlproj.download.handlers.exchange import Exchange
from crawlproj.download.handlers.libcurl import pycurl

LOCAL_ERRNOS = {
    *(errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM, errno.EADDRNOTAVAIL, errno.EADDRINUSE),
    *(errno.ENETUNREACH, errno.ENETDOWN, errno.EAFNOSUPPORT, errno.EACCES, errno.EPERM),
}
LOCAL_CODES = {pycurl.E_INTERFACE_FAILED, pycurl.E_OUT_OF_MEMORY, pycurl.E_FAILED_INIT, pycurl.E_SSL_CACERT_BADFILE}
TLS_CODES = {pycurl.E_SSL_CONNECT_ERROR, pycurl.E_SSL_CIPHER, pycurl.E_PEER_FAILED_VERIFICATION}
# pycurl has no names for these.
E_HTTP2_STREAM, E_PROXY, E_TOO_LARGE = 92, 97, 100
SOCKS_REPLIES = range(17, 27)  # CURLPX_REPLY_*: the proxy works, and could not reach the site
NO_ISSUER = {2, 20, 21}  # OpenSSL's X509_V_ERR_UNABLE_TO_*
SELF_SIGNED = {18, 19}
_OPENSSL_REASON = re.compile(r"error:\w+:[^:]*:[^:]*:([^,]+)")
_HUNG_UP = re.compile("unexpected eof|close_notify|SSL_ERROR_SYSCALL|reset by peer|Broken pipe", re.I)


class UnreadableError(FetchError):
    """libcurl could not follow the response in the protocol that was in use. A more lenient way may."""


class Http2Error(UnreadableError):
    """The site broke the rules of HTTP/2."""


def invalid_request() -> FetchError:
    return FetchError("the request cannot be made, for its URL, a header or the proxy is invalid", permanent=True)


def failure_of(error: pycurl.error, curl: pycurl.Curl, exchange: Exchange) -> FetchError | None:
    """Return our error for libcurl's, or None if a browser would take the response to have ended well."""
    code, text = int(error.args[0]), _printable(str(error.args[-1]))
    text = text or pycurl.easy_strerror(code)
    if not exchange.sent:
        return _before_sending(code, text, curl, exchange)
    incoming = exchange.incoming
    if code in (pycurl.E_HTTP2, E_HTTP2_STREAM) and (not incoming.status or "invalid frame" in text):
        return Http2Error(text)
    if code in (pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_FTP_WEIRD_SERVER_REPLY, pycurl.E_BAD_CONTENT_ENCODING):
        return UnreadableError(text)
    if code == E_TOO_LARGE or (code == pycurl.E_RECV_ERROR and "chunk" in text):
        return UnreadableError(text)
    if not incoming.status:
        if "alert" in text and (reason := _OPENSSL_REASON.search(text)):  # in TLS 1.3 a refusal comes this late
            return TlsError(f"TLS failed ({reason[1]})")
        hung_up = code == pycurl.E_GOT_NOTHING or ends_without_notice(text)
        return FetchError(f"the connection broke ({'Server disconnected' if hung_up else text})")
    ends_at_close = incoming.stated_size is None and not incoming.chunked and incoming.protocol != "HTTP/2"
    return None if ends_at_close and ends_without_notice(text) else CutShortError(CUT_SHORT)


def ends_without_notice(text: str) -> bool:
    """Say whether the error is only that the server closed its connection without first closing TLS."""
    return "unexpected eof" in text or "missing close_notify" in text


def _before_sending(code: int, text: str, curl: pycurl.Curl, exchange: Exchange) -> FetchError:
    number = curl.getinfo(pycurl.OS_ERRNO)
    reason = "timed out" if code == pycurl.E_OPERATION_TIMEDOUT else os.strerror(number) if number else text
    if code == pycurl.E_URL_MALFORMAT:
        return invalid_request()
    if code in LOCAL_CODES:
        return LocalNetworkError(f"no connection ({text})")
    if code == pycurl.E_COULDNT_CONNECT and not exchange.new_connection:  # not even a socket could be made
        return LocalNetworkError(f"no connection ({os.strerror(number or errno.EMFILE)})")
    if exchange.outgoing.proxy and (failure := _at_the_proxy(code, text, reason, curl, exchange)):
        return failure
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return _bad_certificate(text, curl.getinfo(pycurl.SSL_VERIFYRESULT))
    if code in TLS_CODES and not _HUNG_UP.search(text):
        found = _OPENSSL_REASON.search(text)
        why = found[1] if found else text
        too_old = "protocol version" in why or "unsupported protocol" in why
        return TlsError(f"TLS failed ({why})" + (": if it is old, set DOWNLOAD_TLS_MIN_VERSION=TLSv1.0" * too_old))
    reason = "closed during the TLS handshake" if code in TLS_CODES else reason
    return (LocalNetworkError if number in LOCAL_ERRNOS else ConnectError)(f"no connection ({reason})")


def _at_the_proxy(code: int, text: str, reason: str, curl: pycurl.Curl, exchange: Exchange) -> FetchError | None:
    if status := curl.getinfo(pycurl.HTTP_CONNECTCODE):
        return None if status < 300 else proxy_refusal(status)
    if code == E_PROXY:
        if curl.getinfo(pycurl.PROXY_ERROR) in SOCKS_REPLIES:
            return ConnectError(f"no connection ({text})")
        return ProxyError(f"no connection to the proxy ({text})")
    unreached = code in (pycurl.E_COULDNT_CONNECT, pycurl.E_COULDNT_RESOLVE_PROXY)
    unreached |= code == pycurl.E_OPERATION_TIMEDOUT and not curl.getinfo(pycurl.CONNECT_TIME_T)
    if unreached or (code in TLS_CODES and exchange.outgoing.proxy.startswith("https")):
        return ProxyError(f"no connection to the proxy ({reason})")
    return None


def proxy_refusal(status: int) -> FetchError:
    return (ProxyError if status == 407 else FetchError)(f"the proxy answered {status}")


def _bad_certificate(text: str, result: int) -> CertificateError:
    misnamed = "subject name" in text or "common name" in text
    reason = "it is for another host name" if misnamed else text.partition(": ")[2] or text
    trust = "add its authority to SSL_CERT_FILE, or " * (result in NO_ISSUER | SELF_SIGNED)
    message = f"its certificate is not valid ({reason}): {trust}set DOWNLOAD_VERIFY_CERTIFICATES=False to accept it"
    return MissingIssuerError(message, []) if result in NO_ISSUER else CertificateError(message)


def _printable(text: str) -> str:
    """libcurl's messages may quote the server."""
    return " ".join(re.sub(r"[^ -~]", " ", text).split()).rstrip(".")[:150]
