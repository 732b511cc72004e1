"""Self-signed certificates, by which this server names itself to browsers and to OPC UA servers."""

import hashlib
import ipaddress
import threading
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_making = threading.Lock()


def self_signed(stem: Path, hosts: Iterable[str], days: int, uri: str | None = None) -> tuple[Path, Path]:
    """The certificate's file and its key's. Others must trust it anew, so it is remade only if it no longer serves."""
    certificate_file, key_file = stem.with_suffix(".pem"), stem.with_suffix(".key")
    names = [_general_name(host) for host in sorted(hosts)] + ([x509.UniformResourceIdentifier(uri)] if uri else [])
    with _making:
        if not (key_file.exists() and certificate_file.exists() and _serves(certificate_file, names)):
            key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
            pem = serialization.Encoding.PEM
            key_file.touch(mode=0o600)
            key_file.write_bytes(
                key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            )
            certificate = _sign(key, names, days)
            certificate_file.write_bytes(certificate.public_bytes(pem))
            # OPC UA servers and Windows import this form.
            stem.with_suffix(".der").write_bytes(certificate.public_bytes(serialization.Encoding.DER))
    return certificate_file, key_file


def thumbprint(der: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, der).hexdigest().upper()


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _serves(file: Path, names: list[x509.GeneralName]) -> bool:
    certificate = x509.load_pem_x509_certificate(file.read_bytes())
    covered = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return certificate.not_valid_after_utc > datetime.now(UTC) and set(names) <= set(covered)


def _sign(key: rsa.RSAPrivateKey, names: list[x509.GeneralName], days: int) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(oid, "FDD") for oid in (NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME)])
    start = datetime.now(UTC) - timedelta(days=1)  # the other side's clock may be behind
    # What OPC UA asks of a self-signed application certificate; it suits TLS too.
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number(), start, start + timedelta(days=days)
    )
    for extension in (
        x509.SubjectAlternativeName(names),
        x509.BasicConstraints(ca=False, path_length=None),
        usage,
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(key, hashes.SHA256())
