"""The engine wires the parts together for one run. `loop.py` is the place to start reading."""
