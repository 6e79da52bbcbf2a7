"""Giving committed records to those who read them: a stream, and the hooks."""
