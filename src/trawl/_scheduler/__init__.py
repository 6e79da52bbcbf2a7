"""Deciding which request may start now. Other packages use only `scheduler` and `interface`."""
