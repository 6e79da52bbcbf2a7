"""The Referer policy. It is defined in `_core` because forms use it too, and they may not import `_http`."""

from .._core.referer import referer_for

__all__ = ["referer_for"]
