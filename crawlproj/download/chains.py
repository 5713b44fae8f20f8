"""Complete a site's chain of certificates from the addresses that they give for their issuers (RFC 5280, 4.2.2.1)."""

import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from OpenSSL import crypto

MOST_FETCHES = 5  # for one chain, as in Chromium
MOST_IN_A_FILE = 10
PARSE_ERRORS = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType, crypto.Error)


async def complete_chain(sent: list[bytes], roots: bytes, fetch: Callable[[str], Awaitable[bytes]]) -> bytes | None:
    """Return in PEM the chain from the issuer of `sent[0]` up to one of the roots, or None if there is none.

    What is fetched is only ever a candidate link, so a root that it holds is not trusted.
    """
    known = [certificate for pem in sent for certificate in _certificates_in(pem)]
    asked: set[str] = set()
    while known:
        try:
            chain = crypto.X509StoreContext(_store(roots), known[0], known[1:]).get_verified_chain()
        except crypto.X509StoreContextError as error:
            urls = [url for url in _issuer_urls(error.certificate) if url not in asked]
            if not urls or len(asked) == MOST_FETCHES:
                break
            asked.add(urls[0])
            known += _certificates_in(await fetch(urls[0]))
        else:
            return b"".join(crypto.dump_certificate(crypto.FILETYPE_PEM, link) for link in chain[1:])
    return None


@cache
def _store(roots: bytes) -> crypto.X509Store:
    store = crypto.X509Store()
    for root in roots.split(b"-----BEGIN")[1:]:
        with suppress(crypto.Error):
            store.add_cert(crypto.load_certificate(crypto.FILETYPE_PEM, b"-----BEGIN" + root))
    return store


def _certificates_in(data: bytes) -> list[crypto.X509]:
    """Authorities publish a certificate or a PKCS #7 bundle, in DER or PEM."""
    for form in (crypto.FILETYPE_ASN1, crypto.FILETYPE_PEM):
        with suppress(crypto.Error):
            return [crypto.load_certificate(form, data)]
    for load in (pkcs7.load_der_pkcs7_certificates, pkcs7.load_pem_pkcs7_certificates):
        with suppress(UnsupportedAlgorithm, *PARSE_ERRORS), warnings.catch_warnings(action="ignore"):
            return [crypto.X509.from_cryptography(certificate) for certificate in load(data)[:MOST_IN_A_FILE]]
    return []


def _issuer_urls(certificate: crypto.X509) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of faults that browsers forgive
            extensions = certificate.to_cryptography().extensions
        places = extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except (x509.ExtensionNotFound, *PARSE_ERRORS):
        return []
    return [
        place.access_location.value
        for place in places
        if place.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(place.access_location, x509.UniformResourceIdentifier)
    ]
