"""Certificates that may name their issuer's address, with the omissions of old authorities."""

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Certified:
    """A key and its certificate, which has none of the key identifiers that Python's strict flag demands."""

    def __init__(self, name, issuer=None, *, authority=False, issuer_urls=(), key=None, days=9):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name, issuer = x509.Name.from_rfc4514_string(f"CN={name}"), issuer or self
        now, serial = datetime.now(UTC), x509.random_serial_number()
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), serial, now - timedelta(9), now + timedelta(days)
        ).add_extension(x509.BasicConstraints(authority, None), critical=False)
        if not authority:
            host = x509.IPAddress(ip_address(name)) if name[-1].isdigit() else x509.DNSName(name)
            builder = builder.add_extension(x509.SubjectAlternativeName([host]), critical=False)
        if issuer_urls:
            method = x509.AuthorityInformationAccessOID.CA_ISSUERS
            places = [x509.AccessDescription(method, x509.UniformResourceIdentifier(url)) for url in issuer_urls]
            builder = builder.add_extension(x509.AuthorityInformationAccess(places), critical=False)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.pem, self.der = map(self.certificate.public_bytes, (Encoding.PEM, Encoding.DER))
        self.key_pem = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def context(self, *also_sent):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(self.key_pem + b"".join(each.pem for each in (self, *also_sent)))
            context.load_cert_chain(file.name)
        return context
