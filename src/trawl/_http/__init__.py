"""The network. `client.py` makes one attempt at a URL, in a session and over a transport."""
