"""The interface between a front end and the engine, and the code that turns a page into a `PageResult`.

Nothing here uses the network or knows the engine, so all of it can run in another process.
"""
