"""Running a handler in child processes.

The parent has a `ChildPool` of `ChildProcess` objects, and each child runs `worker.main`. The two sides
exchange the messages of `messages.py` over a socket, and share one small `Activity` record.
"""
