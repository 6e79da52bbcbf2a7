"""Getting a request to a server and its answer back.

`default.py` is trawl's own transport, and `httpx_transport.py` wraps one that a user gave.
"""
