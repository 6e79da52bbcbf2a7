"""The one engine under the three front ends."""
