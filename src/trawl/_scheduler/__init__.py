"""Deciding which request may start now. `scheduler.py` is the place to start."""
