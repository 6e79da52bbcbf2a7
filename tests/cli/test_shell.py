"""trawl shell: one visitor, going from page to page."""

import os
import subprocess

from web import Answer, cli, command, page, redirect, text


def test_headers_stay_with_the_first_origin(serve):
    home, other = serve({"*": page("home")}), serve({"*": page("other")})
    cli(
        "shell", home.url, "--header", "X-Key: secret", "-c", f"fetch('{other.url}/a'), fetch('{home.url}/b')"
    )
    assert other.fetched == ["/a"]
    assert [hit for hit in other.hits if "x-key" in hit.headers] == []
    assert home.hit("/b").headers["x-key"] == "secret"


def test_cookies_last_from_one_fetch_to_the_next(serve):
    form = Answer("<form method=post action=/in><input name=csrf value=1>", headers=["Set-Cookie: id=1"])
    site = serve({"/": form, "/in": lambda hit: f"{hit.headers.get('cookie')} {hit.body.decode()}"})
    assert cli("shell", site.url, "-c", "fetch(response.form().submit()).text").stdout == "id=1 csrf=1\n"


def test_fetch_goes_on_from_the_current_page(serve):
    site = serve({"*": page("any")})
    cli("shell", site.url, input="fetch('/a/b')\nfetch('c')\n")
    assert site.fetched == ["/", "/a/b", "/a/c"]


def test_an_error_in_the_expression_is_one_line(serve):
    site = serve(
        {"/": page("home"), "/a": redirect("/b"), "/robots.txt": text("User-agent: *\nDisallow: /b")}
    )
    done = cli("shell", site.url, "-c", "response.nope")
    assert done.returncode == 1
    assert done.stderr == "AttributeError: 'Response' object has no attribute 'nope'\n"
    assert "robots.txt" in cli("shell", site.url, "-c", "fetch('/a')").stderr.splitlines()[-1]


def test_text_goes_into_a_pipe_as_it_is(serve):
    arguments = command("shell", serve({"/": text("a\r\nb\f")}).url, "-c", "response.text")
    assert subprocess.run(arguments, capture_output=True, timeout=90).stdout == b"a\r\nb\f\n"


def test_tab_completes_at_a_terminal(serve):
    ours, theirs = os.openpty()
    with (
        subprocess.Popen(
            command("shell", serve({"/": text("", 418)}).url), stdin=theirs, stdout=theirs
        ) as shell,
        open(ours, "r+b", buffering=0) as terminal,
    ):
        os.close(theirs)
        for keys in (b"", b"response.stat\t\n"):
            terminal.write(keys)
            seen = b""
            while b">>> " not in seen:
                seen += terminal.read(4096)
        shell.kill()
    assert b"418" in seen
