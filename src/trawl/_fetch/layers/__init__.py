"""The one exchange that every request passes through, and the layers that wrap it."""
