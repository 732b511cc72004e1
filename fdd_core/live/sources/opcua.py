"""Values from an OPC UA server, by subscription."""

import asyncio
import re
import time
from collections.abc import Mapping
from typing import Any

from fdd_core.errors import InputError
from fdd_core.live.allowance import Allowance
from fdd_core.live.sources.base import Context, Node, Observation, Setting, Status
from fdd_core.live.sources.linked import CREDENTIALS, PASSWORD_IN_CLEAR, LinkedSource
from fdd_core.live.sources.messages import Refused, plain_value

FASTEST, SLOWEST = 0.05, 0.5  # seconds between the server's reports
ONE_REPORT = 0.02  # changes that arrive within this time get one stamp, and so make one sample
CHANGES_PER_SECOND = 100  # of one tag: five times what is ever asked for
_NAMED = re.compile(r"(.*?)\s*=\s*((?:nsu?|[isgb])=.*)")


class OpcUaSource(LinkedSource):
    """Values are stamped as they arrive. A source timestamp tells of the last change, by a controller's own clock."""

    name = "opcua"
    title = "OPC UA"
    purpose = "Subscribes to tags on an OPC UA server. It never writes."
    library = "asyncua"
    browses_into = "nodes"
    settings = (
        Setting("address", "Server", str, None, "Such as opc.tcp://plc.plant.example:4840.", required=True),
        Setting(
            "security",
            "Security",
            str,
            "sign and encrypt",
            "The strongest policy that the server offers is used.",
            choices=("sign and encrypt", "sign", "none"),
        ),
        Setting("thumbprint", "Server thumbprint", str, None, "Of its certificate. Test the connection to see it."),
        *CREDENTIALS,
        Setting("nodes", "Tags", str, None, "Browse for them, or write one a line: Temp = ns=2;i=7", multiline=True),
        PASSWORD_IN_CLEAR,
    )

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        self._changes = Allowance(10 * CHANGES_PER_SECOND, CHANGES_PER_SECOND)
        self._tags: dict[Any, list[str]] = {}  # by node id
        self._bad: dict[str, str] = {}  # why, by tag
        self._ended = False
        self._reported_at = 0.0

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if not re.fullmatch(r"opc\.tcp://[^@/\s]+:\d{1,5}(/.*)?", values["address"].strip()):
            raise InputError("Write the server as opc.tcp://NAME:PORT. The user and password have their own fields.")
        from fdd_core.live.sources.opcua_session import node_id

        for text in _nodes(values).values():
            node_id(text, [])
        return values

    @classmethod
    def encrypts(cls, values: dict[str, Any]) -> bool:
        return values["security"] == "sign and encrypt"

    @classmethod
    def browse(cls, values: dict[str, Any], context: Context, parent: str | None) -> list[Node]:
        from fdd_core.live.sources.opcua_session import entries

        return asyncio.run(entries(values, context, parent))

    def listen(self) -> None:
        asyncio.run(self._follow())

    async def _follow(self) -> None:
        from fdd_core.live.sources.opcua_session import session

        interval = min(max((self.context.period or 1) / 4, FASTEST), SLOWEST)
        async with session(self.values, self.context) as client:
            await self._subscribe(client, interval)
            while not self.closing.is_set():
                # Only changes are reported, so silence means "steady" only while the server answers.
                if await client.nodes.server_state.read_value() != 0 or self._ended:  # 0 is Running
                    raise InputError("The server has stopped reporting values. FDD keeps trying.")
                self.deliver([], until=time.time())
                self.status = Status(True, self._described())
                await asyncio.sleep(interval)

    async def _subscribe(self, client: Any, interval: float) -> None:
        from fdd_core.live.sources.opcua_session import node_id

        namespaces = await client.get_namespace_array()
        self._tags, self._bad, self._ended = {}, {}, False
        for tag, text in _nodes(self.values).items():
            self._tags.setdefault(node_id(text, namespaces), []).append(tag)
        self._bad = dict.fromkeys(self._tags.pop(None, []), "unknown namespace")
        if not self._tags:
            return
        subscription = await client.create_subscription(1000 * interval, self)
        nodes = [client.get_node(node) for node in self._tags]
        answers = await subscription.subscribe_data_change(nodes, sampling_interval=1000 * interval)
        for tags, answer in zip(self._tags.values(), answers, strict=True):
            if not isinstance(answer, int):
                self._bad |= dict.fromkeys(tags, answer.name)

    def datachange_notification(self, node: Any, value: Any, data: Any) -> None:
        """Called by asyncua, first with each tag's present value. Bad and Uncertain values become gaps."""
        code = data.monitored_item.Value.StatusCode
        problem = None if code is None or code.is_good() else code.name
        if not self._changes.take(node.nodeid):
            self.count_refusal("too frequent")
            problem = "changes too often"
        try:
            value = None if problem else plain_value(getattr(value, "Text", value))
        except Refused as refusal:
            self.count_refusal(refusal.reason)
            value, problem = None, refusal.reason
        if abs(time.time() - self._reported_at) > ONE_REPORT:
            self._reported_at = time.time()
        for tag in self._tags.get(node.nodeid, ()):
            self._bad.pop(tag, None)
            if problem:
                self._bad[tag] = problem
            self.deliver([Observation(self._reported_at, tag, value)])

    def status_change_notification(self, _status: Any) -> None:
        """Called by asyncua when the server ends the subscription."""
        self._ended = True

    def _described(self) -> str:
        if not self._bad:
            return "Connected." if self._tags else "Connected. Now browse for the tags."
        shown = ", ".join(f"{tag} ({why})" for tag, why in list(self._bad.items())[:5])
        return f"Connected, but with no good value for {shown}{' and more' if len(self._bad) > 5 else ''}."


def _nodes(values: dict[str, Any]) -> dict[str, str]:
    """Node ids by tag. A line without a name is named by its id."""
    nodes: dict[str, str] = {}
    for line in filter(None, map(str.strip, (values["nodes"] or "").splitlines())):
        named = None if re.match(r"(nsu?|[isgb])=", line) else _NAMED.fullmatch(line)
        tag, node = named.groups() if named else (line, line)
        if nodes.setdefault(tag, node) != node:
            raise InputError(f"Two tags are named {tag}. Rename one of them, to the left of the first = on its line.")
    return nodes
