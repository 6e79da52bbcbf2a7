"""What Referer holds, by the default policy of browsers."""

import pytest

from trawl._core.referer import referer_for
from trawl.testing import fake_response

A = "https://a.example"
LONGEST = f"{A}/".ljust(4096, "x")


@pytest.mark.parametrize(
    ("source", "target", "referer"),
    [
        (f"{A}/p?q=1", f"{A}/next", f"{A}/p?q=1"),
        ("https://ann:pw@a.example/p#part", "https://bob@a.example/next", f"{A}/p"),
        (f"{A}/p?q=1", "https://b.example/", f"{A}/"),
        (f"{A}/p", f"{A}:8443/", f"{A}/"),
        (f"{A}/p", f"{A}.b.example/", f"{A}/"),
        (f"{A}/p", f"{A}@b.example/", f"{A}/"),
        ("http://a.example/p", f"{A}/", "http://a.example/"),
        (f"{A}/p", "http://a.example/", None),
        (LONGEST, f"{A}/", LONGEST),
        (LONGEST + "x", f"{A}/", f"{A}/"),
    ],
    ids=range(10),
)
def test_only_the_same_origin_learns_the_whole_url(source, target, referer):
    assert referer_for(source, target) == referer


def test_a_form_that_posts_from_https_to_http_does_not_name_its_page():
    request = fake_response(f"{A}/p", "<form method=post action=http://a.example/in>").form().submit()
    assert "Referer" not in request.headers
    assert request.headers["Origin"] == "null"
