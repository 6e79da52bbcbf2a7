"""What the benchmark needs: the peers' environments, which it makes, and system packages, which it names."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from .errors import BenchmarkError

HOME = Path(__file__).resolve().parent.parent / ".bench"

_LXML, _PARSEL = "lxml==6.2.1", "parsel==1.12.1"
PEERS = {
    "scrapy": ["scrapy==2.19.0", _PARSEL, _LXML],
    "crawlee": ["crawlee[parsel]==1.11.0", _PARSEL, _LXML],
    "scrapling": ["scrapling[fetchers]==0.5", _LXML],
    "aiohttp": ["aiohttp==3.14.5", "uvloop==0.24.0", _PARSEL, _LXML],
    "wxpath": ["wxpath==0.5.2", "aiohttp==3.14.5", _LXML],
}

DEBIAN = {
    "time": Path("/usr/bin/time"),
    "nginx": Path("/usr/sbin/nginx"),
    "wget2": Path("/usr/bin/wget2"),
    "postgresql-15": Path("/usr/lib/postgresql/15/bin"),
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
}


def require_debian(packages: Iterable[str]) -> None:
    # The client package makes PostgreSQL's directory too, so look for a program of the server's.
    proofs = DEBIAN | {"postgresql-15": DEBIAN["postgresql-15"] / "initdb"}
    if missing := sorted({name for name in packages if not proofs[name].exists()}):
        raise BenchmarkError(f"Debian packages are missing. Run: sudo apt-get install {' '.join(missing)}")


def require_modules(modules: Iterable[str]) -> None:
    if missing := sorted({name for name in modules if importlib.util.find_spec(name) is None}):
        raise BenchmarkError(
            f"{sys.executable} cannot import {', '.join(missing)}. "
            "Run `nox -s bench`, or: pip install '.[postgres]' trustme"
        )


def peer_python(peer: str) -> Path:
    return HOME / "peers" / peer / "bin" / "python"


def install_peer(peer: str) -> None:
    """Make the peer's environment, unless a finished one with these pins and this Python is there."""
    python = peer_python(peer)
    directory = python.parent.parent
    stamp = directory / "pins.txt"
    wanted = "\n".join([sys.version, *PEERS[peer]])
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing {' '.join(PEERS[peer])} in {directory}", file=sys.stderr)
    shutil.rmtree(directory, ignore_errors=True)
    make_home()
    pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *PEERS[peer]]
    try:
        subprocess.run([sys.executable, "-m", "venv", directory], check=True, timeout=120)
        subprocess.run(pip, check=True, timeout=900)
    except subprocess.SubprocessError as error:
        raise BenchmarkError(f"Could not install {peer}: {error}") from error
    stamp.write_text(wanted)


def make_home() -> None:
    HOME.mkdir(exist_ok=True)
    (HOME / ".gitignore").write_text("*\n")
