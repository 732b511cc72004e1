"""Values from an MQTT broker: JSON messages, or a topic for each tag."""

import os.path
import re
import secrets
import ssl
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fdd_core.errors import InputError
from fdd_core.live.allowance import Allowance
from fdd_core.live.sources.base import Context, Observation, Setting, Status
from fdd_core.live.sources.linked import CREDENTIALS, PASSWORD_IN_CLEAR, LinkedSource
from fdd_core.live.sources.messages import MOST_VALUES, Refused, read_message, too_frequent

KEEP_ALIVE = 10  # seconds
MESSAGE_BURST, MESSAGES_PER_SECOND = 20_000, 2_000
BYTE_BURST, BYTES_PER_SECOND = 20e6, 1e6
_FILTER = re.compile(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)")


def _pem(name: str, label: str, help: str, secret: bool = False) -> Setting:
    return Setting(name, label, str, None, help, secret=secret, multiline=True, advanced=True)


class MqttSource(LinkedSource):
    name = "mqtt"
    title = "MQTT"
    purpose = "Subscribes to a broker's topics, which carry JSON or one value each."
    library = "paho"
    settings = (
        Setting("host", "Broker", str, None, "Its name or address, such as broker.plant.example.", required=True),
        Setting("port", "Port", int, None, "If empty: 8883 with TLS, 1883 without.", low=1, high=65535),
        Setting("tls", "Encrypt with TLS", bool, True, "The broker's certificate is checked."),
        Setting("topics", "Topics", str, None, "One a line, such as plant/kneader/#.", required=True, multiline=True),
        *CREDENTIALS,
        Setting("own_times", "Use the times in messages", bool, True, "Off: the time of arrival.", advanced=True),
        _pem("authority", "Certificate authority", "Paste the PEM text if the plant signs its own certificates."),
        _pem("certificate", "Client certificate", "PEM text, for a broker that asks for one."),
        _pem("key", "Client key", "PEM text without a passphrase.", secret=True),
        PASSWORD_IN_CLEAR,
    )

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        self._filters = _filters(values)
        self._shared_levels = _shared_levels(self._filters)
        self._messages = Allowance(MESSAGE_BURST, MESSAGES_PER_SECOND)
        self._bytes = Allowance(BYTE_BURST, BYTES_PER_SECOND)
        self._retained: dict[str, Observation] = {}
        self._problem: str | None = None

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", values["host"].strip()):
            raise InputError("Give the broker's name or address alone. The port and the user have their own fields.")
        if not _filters(values) or not all(_FILTER.fullmatch(topic) for topic in _filters(values)):
            raise InputError("A topic is not valid. + stands for one whole level, and # for the rest, as in a/+/b/#.")
        if values["tls"] and (values["authority"] or values["certificate"]):
            _tls(values)
        return values

    @classmethod
    def encrypts(cls, values: dict[str, Any]) -> bool:
        return values["tls"]

    def listen(self) -> None:
        client = self._client()
        host, port = self.values["host"].strip(), self.values["port"] or (8883 if self.values["tls"] else 1883)
        self._problem, self._retained = None, {}
        try:
            client.connect(host, port, KEEP_ALIVE)
            while not self.closing.is_set():
                if client.loop(0.2) or self._problem:
                    raise InputError(self._problem or "The broker closed the connection. FDD keeps trying.")
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"The broker's certificate is not trusted ({error.verify_message}). Use the name that it was issued "
                "to, and paste the plant's certificate authority under More settings."
            ) from error
        except OSError as error:
            raise InputError(
                f"No connection to {host}:{port} ({error.strerror or 'no answer'}). "
                "Check the address, the port and whether the broker uses TLS."
            ) from error
        finally:
            client.disconnect()

    def _client(self) -> Any:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        # A broker drops the older of two clients with one id. Each must accept 23 letters and digits.
        client = Client(CallbackAPIVersion.VERSION2, client_id=f"fdd{secrets.token_hex(10)}", clean_session=True)
        if self.values["user"]:
            client.username_pw_set(self.values["user"], self.values["password"])
        if self.values["tls"]:
            client.tls_set_context(_tls(self.values))
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._received
        return client

    def _connected(self, client: Any, _data: Any, _flags: Any, answer: Any, _properties: Any) -> None:
        if answer.is_failure:
            self._problem = f"The broker refused the connection ({answer}). Check the user name and the password."
        else:
            client.subscribe([(topic, 1) for topic in self._filters])

    def _subscribed(self, _client: Any, _data: Any, _id: int, answers: Any, _properties: Any) -> None:
        if denied := [topic for topic, answer in zip(self._filters, answers, strict=False) if answer.is_failure]:
            self._problem = f"The broker does not let this user read {denied[0]}. Ask for access, or remove the topic."
        else:
            self.status = Status(True, "Connected to the broker.")

    def _received(self, _client: Any, _data: Any, message: Any) -> None:
        try:
            if not (self._messages.take() and self._bytes.take(amount=len(message.payload))):
                raise too_frequent()
            observations = self._read(message.topic, message.payload)
        except Refused as refusal:
            self.count_refusal(refusal.reason)
            return
        if message.retain and not self.context.testing:
            # The broker kept these from some earlier time. They count once the publisher shows that it is alive.
            if len(self._retained) < MOST_VALUES:
                self._retained.update({observation.tag: observation for observation in observations})
        else:
            fresh = {observation.tag for observation in observations}
            first = min(observation.time for observation in observations)
            held = [kept._replace(time=first) for tag, kept in self._retained.items() if tag not in fresh]
            self._retained = {}
            self.deliver(held + observations)

    def _read(self, topic: str, payload: bytes) -> list[Observation]:
        levels = topic.split("/")
        name = "/".join(levels[self._shared_levels :])
        return read_message(payload, time.time(), name, self.values["own_times"], unnamed=levels[-1])


def _filters(values: dict[str, Any]) -> list[str]:
    return [line.strip() for line in values["topics"].splitlines() if line.strip()]


def _shared_levels(filters: list[str]) -> int:
    """How many levels all topics have in common. Tags are named by the rest, so two devices' tags never mix."""
    common = os.path.commonprefix([topic.split("/") for topic in filters])
    return next((at for at, level in enumerate(common) if level in ("+", "#")), len(common))


def _tls(values: dict[str, Any]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cadata=values["authority"])
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # plants' own authorities often lack extensions it asks for
        if values["certificate"]:
            with tempfile.TemporaryDirectory() as private:  # ssl reads keys from files only
                file = Path(private, "client.pem")
                file.write_text(f"{values['certificate']}\n{values['key'] or ''}\n", encoding="ascii")
                context.load_cert_chain(file, password="")
    except (ssl.SSLError, TypeError, ValueError):
        raise InputError(
            "A certificate or key cannot be read. Paste each whole, from -----BEGIN to the end of the -----END line; "
            "the key must belong to the client certificate and have no passphrase."
        ) from None
    return context
