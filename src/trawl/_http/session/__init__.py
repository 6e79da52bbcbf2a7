"""Who a crawl is to a site: sessions, their cookies and credentials, and their state during a run."""

from .sessions import Session, SessionManager, checked_sessions

__all__ = ["Session", "SessionManager", "checked_sessions"]
