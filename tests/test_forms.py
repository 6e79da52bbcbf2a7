import email
from urllib.parse import parse_qsl

import pytest

import trawl
from trawl.testing import fake_response

URL = "https://a.example/shop/order?old=1"
FORM = """<input name=before value=1 form=order><form id=search><input name=q></form>
<form id=order method=POST action=send>
<input type=hidden name=token value="a&amp;b"><input name=empty><input value=nameless>
<input name=off value=1 disabled>
<fieldset disabled><legend><input name=legend></legend><input name=fenced></fieldset>
<input type=checkbox name=gift checked><input type=checkbox name=wrap value=red>
<input type=radio name=size value=s checked><input type=radio name=size value=m checked>
<select name=first><option disabled>no<option> Green  tea <option>b</select>
<select name=many multiple><option selected value=1>x<option>2<option selected>3</select>
<select name=none multiple><option>1</select><input name=elsewhere form=search>
<textarea name=note>
one
two</textarea><input type=reset name=reset><button type=button name=script>x</button>
<button name=action value=buy>Buy now</button><input type=submit name=save formmethod=get formaction=/save>
<input type=image name=map></form>"""
SENT = [
    ("before", "1"),
    ("token", "a&b"),
    ("empty", ""),
    ("legend", ""),
    ("gift", "on"),
    ("size", "m"),
    ("first", "Green tea"),
    ("many", "1"),
    ("many", "3"),
    ("note", "one\r\ntwo"),
]


def sent(request):
    return parse_qsl(request.body.decode() or request.url.partition("?")[2], keep_blank_values=True)


@pytest.fixture
def form():
    return fake_response(URL, FORM).form("#order")


def test_a_form_sends_what_a_browser_would(form):
    request = form.submit(callback="done")
    assert (request.method, request.url, request.callback) == ("POST", "https://a.example/shop/send", "done")
    assert sent(request) == [*SENT, ("action", "buy")]
    assert (request.headers["Referer"], request.headers["Origin"], form.fields["many"]) == (
        URL,
        "https://a.example",
        ["1", "3"],
    )


def test_values_replace_add_and_remove_fields(form):
    found = sent(
        form.submit({"many": [2], "token": None, "gift": False, "wrap": True, "new": "é"}, button=False)
    )
    assert [pair for pair in found if pair not in SENT] == [("many", "2"), ("wrap", "red"), ("new", "é")]
    assert {"token", "gift"}.isdisjoint(dict(found))


def test_the_button_that_is_pressed_decides(form):
    assert sent(form.submit(button="Buy now"))[-1] == ("action", "buy")
    assert sent(form.submit(button="map"))[-2:] == [("map.x", "0"), ("map.y", "0")]
    saved = form.submit(button="save")
    assert (saved.method, saved.url.partition("?")[0], sent(saved)[-1]) == (
        "GET",
        "https://a.example/save",
        ("save", "Submit"),
    )
    with pytest.raises(trawl.ConfigError, match="no submit button"):
        form.submit(button="script")


def test_a_get_form_replaces_the_query_in_the_pages_encoding():
    response = fake_response(
        URL, b"<base href=/x/><form><input name=q>", headers={"Content-Type": "text/html; charset=latin1"}
    )
    assert response.form().submit({"q": "é 東"}).url == "https://a.example/shop/order?q=%E9+%26%2326481%3B"


def test_a_form_between_table_rows_keeps_its_fields():
    assert fake_response(URL, "<table><form><tr><td><input name=a value=1></form></table>").form().fields == {
        "a": "1"
    }


def test_multipart_carries_files_and_any_name():
    markup = "<form method=post enctype=multipart/form-data><input type=file name=photo>"
    markup += "<input type=file name=unused>"
    request = (
        fake_response(URL, markup).form().submit({"photo": ("leaf.png", b"\0\r\n--"), 'a"\r\nX: y': "é"})
    )
    message = email.message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body
    )
    assert [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in message.get_payload()
    ] == [("photo", "leaf.png", b"\0\r\n--"), ("unused", "", b""), ("a%22%0D%0AX: y", None, "é".encode())]


def test_a_missing_form_is_named():
    with pytest.raises(trawl.ConfigError, match="has no form that matches '#login'"):
        fake_response(URL, FORM).form("#login")
