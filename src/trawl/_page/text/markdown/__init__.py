"""Turning HTML into Markdown. `html.py` has the steps in their order."""
