"""Rendering pages in Chromium."""
