"""Test crawls with no network and no waiting. `trawl.testing.strategies` adds hypothesis strategies."""

from ._callbacks import fake_response, run_callback
from ._web import FakeWeb, Fault, Hit, Reply, run

__all__ = ["FakeWeb", "Fault", "Hit", "Reply", "fake_response", "run", "run_callback"]
