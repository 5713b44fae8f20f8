"""Scrapy's TLS settings as libcurl's options."""

import logging
import ssl
from typing import Any

from scrapy.settings import BaseSettings

from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.errors import UserError

logger = logging.getLogger(__name__)

# Browsers offer no finite-field Diffie-Hellman, so an old server that would choose a weak group chooses RSA instead.
BROWSER_CIPHERS = "DEFAULT:!kDHE:!PSK:!SRP"
VERSIONS = {
    "TLSv1.0": (pycurl.SSLVERSION_TLSv1_0, pycurl.SSLVERSION_MAX_TLSv1_0),
    "TLSv1.1": (pycurl.SSLVERSION_TLSv1_1, pycurl.SSLVERSION_MAX_TLSv1_1),
    "TLSv1.2": (pycurl.SSLVERSION_TLSv1_2, pycurl.SSLVERSION_MAX_TLSv1_2),
    "TLSv1.3": (pycurl.SSLVERSION_TLSv1_3, pycurl.SSLVERSION_MAX_TLSv1_3),
}
_HANDSHAKE_LINES = (b"SSL connection using", b"subject:", b"issuer:")


def tls_options(settings: BaseSettings) -> dict[int, Any]:
    for name in ("DOWNLOAD_TLS_MIN_VERSION", "DOWNLOAD_TLS_MAX_VERSION"):
        if settings[name] and settings[name] not in VERSIONS:
            raise UserError(f"{name} is {settings[name]!r}: make it one of {', '.join(VERSIONS)}.")
    newest = settings["DOWNLOAD_TLS_MAX_VERSION"] or max(VERSIONS)
    oldest = settings["DOWNLOAD_TLS_MIN_VERSION"] or min("TLSv1.2", newest)
    if oldest > newest:
        raise UserError("DOWNLOAD_TLS_MIN_VERSION is above DOWNLOAD_TLS_MAX_VERSION: lower it.")
    verify = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
    options: dict[int, Any] = {
        pycurl.SSLVERSION: VERSIONS[oldest][0] | VERSIONS[newest][1],
        pycurl.SSL_CIPHER_LIST: _ciphers(settings["DOWNLOADER_CLIENT_TLS_CIPHERS"], oldest),
        pycurl.SSL_VERIFYPEER: verify,
        pycurl.SSL_VERIFYHOST: 2 * verify,
        pycurl.OPT_CERTINFO: True,
    }
    if settings.getbool("DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING"):
        options |= {pycurl.DEBUGFUNCTION: _log_handshake, pycurl.VERBOSE: True}
    return options


def _ciphers(chosen: str | None, oldest: str) -> str:
    if chosen in (None, "", "DEFAULT"):
        chosen = BROWSER_CIPHERS
    else:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers(chosen)
        except ssl.SSLError, TypeError, ValueError:
            raise UserError("DOWNLOADER_CLIENT_TLS_CIPHERS selects no cipher: give a list in OpenSSL's form.") from None
    # Level 1 admits the key sizes that browsers do. OpenSSL speaks versions before 1.2 only at level 0.
    return chosen if "@SECLEVEL" in chosen else f"{chosen}:@SECLEVEL={int(oldest >= 'TLSv1.2')}"


def _log_handshake(kind: int, text: bytes) -> None:
    if kind == pycurl.INFOTYPE_TEXT and (line := text.strip()).startswith(_HANDSHAKE_LINES):
        logger.debug("TLS: %s", ascii(line.decode(errors="replace"))[1:-1])
