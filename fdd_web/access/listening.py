"""Where the server listens: plain HTTP on loopback, and nothing but TLS anywhere else."""

import logging
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import waitress
from flask import Flask

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import accounts
from fdd_web.access.identity import is_loopback

THREADS = 16
CERTIFICATE_DAYS = 825  # the longest that Apple's systems accept
_EVERY_ADDRESS = ("0.0.0.0", "::")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    url: str | None = None  # as users type it, where that is not this machine's own name
    certificate: Path | None = None
    key: Path | None = None

    @property
    def tls(self) -> bool:
        return self.certificate is not None or not is_loopback(self.host)

    @property
    def on_network(self) -> bool:
        return self.url is not None or not is_loopback(self.host)

    @property
    def names(self) -> set[str]:
        names = {urlsplit(self.url).hostname or ""} if self.url else set()
        if not is_loopback(self.host):
            names |= {self.host, socket.gethostname(), socket.getfqdn()} - set(_EVERY_ADDRESS)
        return {name.lower() for name in names}

    def link(self, port: int) -> str:
        host = socket.gethostname() if self.host in _EVERY_ADDRESS else self.host
        own = f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        return self.url.rstrip("/") if self.url else own

    def check(self, workspace: Workspace) -> None:
        """Refuse, before anything listens, what would expose the plant's data or a password."""
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme != "https" or not parts.hostname or parts.path.strip("/") or parts.query or parts.username:
                raise InputError("--url takes https:// and a name with no path, such as https://fdd.plant.example.")
        if self.on_network and not accounts.exist(workspace):
            raise InputError(
                "Other machines could reach this server, and it has no accounts. Add one first: "
                f'fdd user add NAME --role engineer --workspace "{workspace.path}"'
            )
        if self.key and not self.certificate:
            raise InputError("--key needs --certificate too.")
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                raise InputError(
                    f"The certificate {self.certificate} and its key cannot be used ({error.strerror}). "
                    "Give --certificate and --key as matching PEM files, the key without a passphrase."
                ) from error


class Listener:
    """Holds the port from when it is made, and answers from `run` until the process is interrupted."""

    def __init__(self, server: Flask, address: Address, port: int) -> None:
        site = server.extensions["access"]
        address.check(site.workspace)
        site.on_network, site.names = address.on_network, address.names
        self._server = server
        self._socket = _bind(address.host, port)
        self._tls_files = _certificate(address, site.workspace) if address.tls else None
        self.url = address.link(self._socket.getsockname()[1])

    def run(self) -> None:
        if self._tls_files:
            _serve_tls(self._server, self._socket, *self._tls_files)
        else:
            _serve_loopback(self._server, self._socket)

    def close(self) -> None:
        self._socket.close()


def _bind(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Give one from 1 to 65535.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used on {host} ({error.strerror}). Choose another with --port, or check --host."
        ) from error


def _serve_loopback(server: Flask, listener: socket.socket) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits its turn
    waitress.create_server(
        server,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=2**40,  # each route has a limit of its own
        trusted_proxy="*",  # only this machine can connect
        trusted_proxy_headers="x-forwarded-for x-forwarded-proto",
    ).run()


def _certificate(address: Address, workspace: Workspace) -> tuple[Path, Path | None]:
    if address.certificate:
        return address.certificate, address.key
    from fdd_core.workspace.certificates import self_signed, thumbprint

    hosts = address.names | {"localhost", "127.0.0.1"}
    certificate, key = self_signed(workspace.folder("keys") / "server", hosts, CERTIFICATE_DAYS)
    log.warning(
        "Browsers will warn of the self-signed certificate %s until they trust it. Its SHA-256 fingerprint is %s.",
        certificate,
        thumbprint(ssl.PEM_cert_to_DER_cert(certificate.read_text()), "sha256"),
    )
    return certificate, key


def _serve_tls(server: Flask, listener: socket.socket, certificate: Path, key: Path | None) -> None:
    # waitress has no TLS. uvicorn shakes hands without blocking, so a client that says nothing stalls nobody.
    import uvicorn
    from a2wsgi import WSGIMiddleware

    def reading_chunks(environ: Any, start_response: Any) -> Any:
        if "CONTENT_LENGTH" not in environ:
            environ["wsgi.input_terminated"] = True  # or Flask would take a chunked body for an empty one
        return server(environ, start_response)

    application: Any = WSGIMiddleware(reading_chunks, workers=THREADS)
    config = uvicorn.Config(
        application,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run(sockets=[listener])
