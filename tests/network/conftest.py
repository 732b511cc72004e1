from contextlib import ExitStack

import pytest
from loopback import eventually

from fdd_core.live.sources import source_kind
from fdd_core.live.sources.base import Context
from fdd_core.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


class Watched:
    """A source, polled as the monitoring loop polls it."""

    def __init__(self, source):
        self.source, self.observations, self.until, self.cursor = source, [], None, None

    def wait(self, condition):
        def holds():
            delivery = self.source.poll()
            self.observations += delivery.observations
            self.until, self.cursor = delivery.until or self.until, delivery.cursor or self.cursor
            return condition()

        eventually(holds)
        holds()
        return self

    def connected(self):
        return self.wait(lambda: self.source.status.connected)

    def problem(self):
        status = self.wait(lambda: not self.source.status.connected and "." in self.source.status.text).source.status
        return status.text

    def sees(self, tag, value):
        return self.wait(lambda: (tag, value) in self.pairs)

    @property
    def pairs(self):
        return [(tag, value) for _, tag, value in self.observations]


@pytest.fixture
def watch(workspace):
    with ExitStack() as opened:

        def open_source(name, cursor=None, **settings):
            kind = source_kind(name)
            source = kind(kind.check(settings), Context(workspace, 1, period=0.2), cursor)
            opened.callback(source.close)
            return Watched(source)

        yield open_source
