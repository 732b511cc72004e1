"""A session with an OPC UA server: security, node ids, values and browsing. It only ever reads."""

import logging
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from asyncua import Client, ua
from asyncua.crypto import security_policies, uacrypto

from fdd_core.errors import InputError
from fdd_core.live.sources.base import Context, Node
from fdd_core.workspace.certificates import self_signed, thumbprint

TIMEOUT = 5  # seconds, for each request
CERTIFICATE_DAYS = 3650
MOST_ENTRIES = 5000  # of one folder
MOST_AT_ONCE = 200  # tags that one click adds
READ_AT_ONCE = 100  # servers limit the nodes of one request
_MODES = {"sign and encrypt": ua.MessageSecurityMode.SignAndEncrypt, "sign": ua.MessageSecurityMode.Sign}
_POLICIES = (  # the strongest first; those that the standard has withdrawn are left out
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)

# It logs a traceback for every failed try. The unit's status gives the cause.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)


@asynccontextmanager
async def session(values: dict[str, Any], context: Context) -> AsyncIterator[Client]:
    """Whatever goes wrong with the link, also while the session is in use, becomes an InputError."""
    client = Client(values["address"].strip(), timeout=TIMEOUT, watchdog_intervall=TIMEOUT)
    client.name = client.description = "FDD"
    client.application_uri = f"urn:{socket.gethostname()}:fdd"
    client.session_timeout = 60_000  # ms; servers allow few sessions, so one that was cut off should end soon
    if values["user"]:
        client.set_user(values["user"])
        client.set_password(values["password"] or "")
    try:
        if values["security"] in _MODES:
            await _secure(client, values, context)
        async with client:
            yield client
    except ua.UaStatusCodeError as error:
        raise InputError(_explained(ua.StatusCode(error.code).name, context)) from error
    except (OSError, ua.UaError) as error:
        raise InputError(
            f"No connection to {values['address']} ({getattr(error, 'strerror', None) or str(error) or 'no answer'}). "
            "Check the address, the security setting and that the server runs and trusts FDD's certificate."
        ) from error


async def _secure(client: Client, values: dict[str, Any], context: Context) -> None:
    mode = _MODES[values["security"]]
    endpoints = await client.connect_and_get_server_endpoints()
    offered = {endpoint.SecurityPolicyUri: endpoint for endpoint in endpoints if endpoint.SecurityMode == mode}
    policy = next((policy for policy in _POLICIES if policy.URI in offered), None)
    if policy is None:
        raise InputError(
            f'The server does not offer "{values["security"]}" with Basic256Sha256 or a newer policy. '
            "Turn one on in the server, or choose another security setting."
        )
    theirs = _leaf(offered[policy.URI].ServerCertificate or b"")
    trusted = re.sub(r"[^0-9A-F]", "", (values["thumbprint"] or "").upper())
    if trusted not in (thumbprint(theirs, "sha1"), thumbprint(theirs, "sha256")):
        raise InputError(
            f"The server's certificate {'has changed' if trusted else 'is not trusted yet'}. Its thumbprint is "
            f'{thumbprint(theirs, "sha1")}. If the server itself shows the same, enter it as "Server thumbprint".'
        )
    certificate, key = self_signed(_own_stem(context), [socket.gethostname()], CERTIFICATE_DAYS, client.application_uri)
    await client.set_security(
        policy,
        certificate,
        uacrypto.CertProperties(key, extension="pem"),
        server_certificate=uacrypto.CertProperties(theirs, extension="der"),
        mode=mode,
    )


def _leaf(chain: bytes) -> bytes:
    """A server may append its issuers. In DER, bytes 2 and 3 of a certificate give the length of its rest."""
    return chain[: 4 + int.from_bytes(chain[2:4])]


def _own_stem(context: Context) -> Path:
    assert context.workspace
    return context.workspace.folder("keys") / "opcua-client"


def _explained(status: str, context: Context) -> str:
    if status.startswith(("BadUserAccess", "BadIdentityToken", "BadUserSignature")):
        return f"The server refused the user ({status}). Check the user name and the password."
    if status.startswith(("BadCertificate", "BadSecurityChecks")):
        return (
            f"The server does not trust FDD's certificate ({status}). Have its administrator trust the rejected "
            f"certificate named FDD, or import {_own_stem(context).with_suffix('.der')}."
        )
    return f"The server answered {status}. Check the security setting and the server's log."


def node_id(text: str, namespaces: list[str]) -> ua.NodeId | None:
    """None where the server lacks the namespace. Raises InputError for what is no node id."""
    uri, rest = match.groups() if (match := re.fullmatch(r"nsu=(.*?);(.*)", text)) else (None, text)
    try:
        found = ua.NodeId.from_string(rest)
    except ua.UaError:
        raise InputError(f"{text!r} is no node id. Browse for the tag, or write it like ns=2;s=Kneader.Temp.") from None
    if uri is None:
        return found
    uri = uri.replace("%3B", ";")
    return ua.NodeId(found.Identifier, ua.Int16(namespaces.index(uri))) if uri in namespaces else None


def _lasting_id(node: ua.NodeId, namespaces: list[str]) -> str:
    """With the namespace's URI, since its number may be another after the server restarts."""
    return f"nsu={namespaces[node.NamespaceIndex].replace(';', '%3B')};{ua.NodeId(node.Identifier).to_string()}"


async def entries(values: dict[str, Any], context: Context, parent: str | None) -> list[Node]:
    async with session(values, context) as client:
        namespaces = await client.get_namespace_array()
        folder = node_id(parent, namespaces) if parent else ua.NodeId(ua.Int32(ua.ObjectIds.ObjectsFolder))
        children = await client.get_node(folder).get_children_descriptions() if folder else []
        # Namespace 0 holds the server's own diagnostics.
        children = [child for child in children if child.NodeId.NamespaceIndex][:MOST_ENTRIES]
        kinds = []
        for start in range(0, len(children), READ_AT_ONCE):
            nodes = [client.get_node(child.NodeId) for child in children[start : start + READ_AT_ONCE]]
            kinds += [kind.to_python() for kind in await client.read_attributes(nodes, ua.AttributeIds.DataType)]
    found = [node for child, kind in zip(children, kinds, strict=True) for node in _entries_of(child, kind, namespaces)]
    found.sort(key=lambda node: (not node.is_folder, node.label.casefold()))
    lines = [node.id for node in found if not node.is_folder]
    return [*found, Node("\n".join(lines), f"All {len(lines)} tags")] if 1 < len(lines) <= MOST_AT_ONCE else found


def _entries_of(child: ua.ReferenceDescription, data_type: ua.NodeId | None, namespaces: list[str]) -> list[Node]:
    label = " ".join((child.DisplayName.Text or child.BrowseName.Name or "").split())
    lasting = _lasting_id(child.NodeId, namespaces)
    folder, tag = Node(lasting, label, is_folder=True), Node(f"{label} = {lasting}", label)
    if child.NodeClass == ua.NodeClass.Object or data_type == ua.NodeId(ua.Int32(ua.ObjectIds.Structure)):
        return [folder]
    if child.NodeClass != ua.NodeClass.Variable:
        return []
    # A type of the server's own may be a structure with members, or a plain value such as an enumeration.
    return [folder, tag] if data_type and data_type.NamespaceIndex else [tag]
