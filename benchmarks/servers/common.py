"""What the servers share: a life bounded by a `with` block, and the form of the access log."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import BenchmarkError
from ..processes import Command, clean_environment, tail

HOST = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class Hit:
    """One line of a server's access log."""

    started: float
    ended: float
    status: int
    method: str
    encoding: str
    url: str

    @property
    def is_page(self) -> bool:
        return self.method == "GET" and self.url.endswith(".html")


def read_hits(log: Path) -> list[Hit]:
    hits = []
    for line in log.read_text().splitlines():
        ended, seconds, status, method, encoding, url = line.split(" ", 5)
        hits.append(Hit(float(ended) - float(seconds), float(ended), int(status), method, encoding, url))
    return hits


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def daemon(command: Command, directory: Path, ready: Callable[[], bool], **options: Any) -> Iterator[None]:
    """Run a server for the length of the block. All of them take SIGINT as a prompt but clean stop."""
    log = directory / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=directory,
            env=clean_environment(directory),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        deadline = time.monotonic() + 30
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchmarkError(f"{command[0]} did not start:\n{tail(log)}")
            time.sleep(0.02)
        yield
        if process.poll() is not None:
            raise BenchmarkError(f"{command[0]} stopped during the run:\n{tail(log)}")
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
