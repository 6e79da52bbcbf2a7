"""A Debian manual, served by nginx."""

import gzip
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import manuals
from ..installs import DEBIAN
from .common import HOST, Hit, daemon, free_port, read_hits

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr error;
events {{ worker_connections 512; }}
http {{
    log_format hits '$msec $request_time $status $request_method '
                    '$sent_http_content_encoding {origin}$request_uri';
    access_log access.log hits buffer=4m;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    default_type text/html;
    types {{ }}
    charset utf-8;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 1000000;
    log_not_found off;
    etag {etag};
    server {{
        {listen}
        root "{root}";
        location = /robots.txt {{
            default_type text/plain;
            return 200 "User-agent: *\\nDisallow: /private/\\n";
        }}
    }}
}}
"""


class Manual:
    """A copy of a manual's pages under each prefix, at an origin that stays the same from run to run."""

    def __init__(self, scratch: Path, package: str, prefixes: Sequence[str], *, tls: bool = False) -> None:
        self._package, self._prefixes = package, prefixes
        self._directory = Path(tempfile.mkdtemp(dir=scratch))
        self._address = f"{HOST}:{free_port()}"
        self._origin = f"{'https' if tls else 'http'}://{self._address}"
        self.ca_file = self._issue_certificate() if tls else None
        self.start_urls = [f"{self._origin}{prefix}/index.html" for prefix in prefixes]
        self.titles: dict[str, str] = {}
        for prefix in prefixes:
            for path, title in manuals.titles(package).items():
                self.titles[f"{self._origin}{prefix}{path}"] = title
                copy = self._directory / f"root{prefix}{path}"
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(DEBIAN[package] / path.lstrip("/"), copy)
                if tls:
                    # Compressed ahead, so that the server is not the one being measured.
                    Path(f"{copy}.gz").write_bytes(gzip.compress(copy.read_bytes(), 6))

    @property
    def fields(self) -> dict[str, dict[str, Any]]:
        """What parsel extracts from each page, by URL."""
        by_path = manuals.fields(self._package).items()
        return {
            f"{self._origin}{prefix}{path}": found for prefix in self._prefixes for path, found in by_path
        }

    @contextmanager
    def serve(self, *, etags: bool = True) -> Iterator[list[Hit]]:
        """The list is filled after the block: nginx writes its buffered log when it stops."""
        home = self._directory
        listen = f"listen {self._address};"
        if self.ca_file:
            listen = (
                f"listen {self._address} ssl; ssl_protocols TLSv1.2 TLSv1.3; gzip_static on;"
                "ssl_certificate server.pem; ssl_certificate_key server.pem;"
            )
        etag = "on" if etags else "off"
        config, log, pid = home / "nginx.conf", home / "access.log", home / "nginx.pid"
        config.write_text(_CONFIG.format(origin=self._origin, listen=listen, root=home / "root", etag=etag))
        log.unlink(missing_ok=True)
        pid.unlink(missing_ok=True)
        hits: list[Hit] = []
        # nginx writes the pid file once it listens.
        with daemon([DEBIAN["nginx"], "-p", home, "-c", config], home, pid.exists):
            yield hits
        hits += read_hits(log)

    def _issue_certificate(self) -> Path:
        import trustme  # Only one workload needs it.

        authority = trustme.CA()
        server = authority.issue_cert(HOST).private_key_and_cert_chain_pem
        server.write_to_path(self._directory / "server.pem")
        authority.cert_pem.write_to_path(self._directory / "ca.pem")
        return self._directory / "ca.pem"
