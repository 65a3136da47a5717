"""A Mehet in memory, for the tests of your own agent."""

from mehet_client.testing.fake import FakeMehet
from mehet_client.testing.kinds import FakeKind

__all__ = ["FakeKind", "FakeMehet"]
