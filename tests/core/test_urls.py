"""Patterns that choose URLs, and secrets in the URLs that messages show."""

import pytest

import trawl
from trawl._core import urls
from trawl.testing import fake_response

URL = "https://a.example/"


@pytest.mark.parametrize(
    ("pattern", "href"),
    [
        ("/thé/", "/thé/1"),
        ("(?i)/THÉ/", "/th%c3%a9/1"),
        ("/th%C3%A9/", "/thé/1"),
        (r"/th\u00e9/", "/thé/1"),
        ("/[а-я]+$", "/чай"),  # noqa: RUF001
        ("green tea", "/green tea"),
        (r"green\stea", "/green tea"),
        ("q=green tea", "/?q=green+tea"),
        (r"/\S+[^ ]tea$", "/green tea"),
        ("//bücher", "https://bücher.example/"),
    ],
)
def test_a_pattern_matches_a_link_as_people_write_it(pattern, href):
    response = fake_response(URL, f"<a href='{href}'></a><a href=/other></a>")
    assert response.links(allow=pattern) == [response.urljoin(href)]
    assert response.links(deny=pattern) == [URL + "other"]


def test_a_pattern_can_exclude_a_word_beyond_ascii():
    response = fake_response(URL, "<a href=/thé></a><a href=/café></a>")
    assert response.links(allow="^(?!.*thé)") == [URL + "caf%C3%A9"]


def test_an_encoded_slash_is_no_slash_to_a_pattern():
    assert fake_response(URL, "<a href=/é%2Fa></a>").links(allow="é/a") == []


@pytest.mark.parametrize(
    "name",
    ["api_key", "apiKey", "APIKEY", "key", "access_token", "user%5Bpassword%5D", "X-Amz-Signature", "sig"],
)
def test_a_secret_parameter_is_masked(name):
    assert urls.shown(f"{URL}?a=1&{name}=hidden&b=2") == f"{URL}?a=1&{name}=***&b=2"


@pytest.mark.parametrize("name", ["keyword", "author", "monkey", "design", "passenger", "page"])
def test_an_ordinary_parameter_is_shown(name):
    assert urls.shown(f"{URL}?{name}=tea") == f"{URL}?{name}=tea"


def test_secrets_are_masked_in_any_text():
    text = f"No 'https://me:hidden@a.example/?token=hidden', nor {URL}?next=/a?key=hid.den. Sorry."
    assert (
        urls.mask_secrets(text) == f"No 'https://***@a.example/?token=***', nor {URL}?next=/a?key=***. Sorry."
    )


def test_an_error_about_a_url_hides_its_secrets():
    with pytest.raises(trawl.ConfigError, match=r"api_key=\*\*\*"):
        trawl.Request("a.example/?api_key=hidden")
