"""Real OPC UA and MQTT servers on loopback, which a test can stop and start again, and a batch to send."""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time

import numpy as np
import pandas as pd
import plants
import pytest

import fdd_core
from fdd_core.workspace.certificates import self_signed

USER, PASSWORD = "reader", "the-plant-password"
PERIOD = 0.25
BATCH = plants.batch("B7", np.random.default_rng(5), length=60)


def timed_model():
    frame = plants.batches()
    return fdd_core.fit(frame.assign(time=pd.Timestamp(2024, 1, 1) + pd.to_timedelta(frame.index * PERIOD, "s")), "pca")


def messages(rows, start, batch=BATCH):
    return [json.dumps({"time": start + row * PERIOD, **batch.iloc[row]}) for row in rows]


def eventually(condition, patience=60):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    # Debian keeps servers in a folder that is not on an ordinary user's path.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin" + os.pathsep + "/usr/local/sbin")
    return found or pytest.skip(f"{name} is not installed")


class Broker:
    """mosquitto: open on `port`, with TLS and a password on `tls_port`, with client certificates on `mutual_port`."""

    def __init__(self, folder):
        self.port, self.tls_port, self.mutual_port = free_port(), free_port(), free_port()
        self.certificate, self.key = self_signed(folder / "broker", ["127.0.0.1"], days=2)
        subprocess.run([program("mosquitto_passwd"), "-b", "-c", folder / "passwords", USER, PASSWORD], check=True)
        tls = f"certfile {self.certificate}\nkeyfile {self.key}\n"
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\nmax_queued_messages 100000\n"
            f"listener {self.tls_port} 127.0.0.1\n{tls}password_file {folder / 'passwords'}\n"
            f"listener {self.mutual_port} 127.0.0.1\n{tls}cafile {self.certificate}\n"
            "require_certificate true\nuse_identity_as_username true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._settings])
        eventually(lambda: listening(self.port))

    def close(self):
        self._process.kill()
        self._process.wait()

    def publish(self, *messages, retain=False):
        """(topic, payload) pairs; back once the broker has them all."""
        from paho.mqtt.publish import multiple

        multiple([(topic, payload, 1, retain) for topic, payload in messages], "127.0.0.1", self.port)


class Plc:
    """asyncua's server, with a folder Kneader that holds `values` and a structure, Motor."""

    NAMESPACE = "urn:test:plant"

    def __init__(self, folder, values):
        self.address = f"opc.tcp://127.0.0.1:{free_port()}"
        self.certificate, self._key = self_signed(folder / "plc", ["127.0.0.1"], 2, "urn:freeopcua:python:server")
        self.trusts_clients = True
        self.start(values)

    def start(self, values):
        """A new server, which knows nothing of earlier sessions."""
        serving = threading.Event()

        async def serve():
            self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
            await self._build(values)
            async with self._server:
                serving.set()
                await self._stopping.wait()

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        self._thread.start()
        eventually(serving.is_set)

    def close(self):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def write(self, values, status="Good"):
        from asyncua import ua

        async def write_all():
            for tag, value in values.items():
                code = ua.StatusCode(getattr(ua.StatusCodes, status))
                await self._server.write_attribute_value(self._nodes[tag].nodeid, ua.DataValue(value, code))

        asyncio.run_coroutine_threadsafe(write_all(), self._loop).result(60)

    async def _build(self, values):
        from asyncua import Server, ua
        from asyncua.crypto import uacrypto

        self._server = server = Server(user_manager=self)
        await server.init()
        server.set_endpoint(self.address)
        kinds = ua.SecurityPolicyType
        server.set_security_policy([kinds.NoSecurity, kinds.Basic256Sha256_Sign, kinds.Basic256Sha256_SignAndEncrypt])
        server.set_certificate_validator(self._validate)
        await server.load_certificate(self.certificate)
        server.iserver.private_key = await uacrypto.load_private_key(self._key, extension="pem")
        space = await server.register_namespace(self.NAMESPACE)
        folder = await server.nodes.objects.add_folder(space, "Kneader")
        motor = await folder.add_variable(space, "Motor", None, datatype=ua.NodeId(ua.ObjectIds.Structure))
        await motor.add_variable(space, "Speed", 1.0)
        self._nodes = {
            tag: await folder.add_variable(ua.NodeId(f"K1.{tag}", space), f"{space}:{tag}", value)
            for tag, value in values.items()
        }

    async def _validate(self, certificate, application):
        from asyncua import ua
        from asyncua.common.utils import ServiceError
        from asyncua.crypto.validator import CertificateValidator
        from asyncua.crypto.validator import CertificateValidatorOptions as Checks

        await CertificateValidator(Checks.EXT_VALIDATION | Checks.PEER_CLIENT)(certificate, application)
        if not self.trusts_clients:
            raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)

    def get_user(self, _server, username=None, password=None, certificate=None):
        from asyncua.crypto.permission_rules import User, UserRole

        return User(role=UserRole.User) if (username, password) in ((None, None), (USER, PASSWORD)) else None
