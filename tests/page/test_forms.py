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
    assert request.method == "POST"
    assert request.url == "https://a.example/shop/send"
    assert request.callback == "done"
    assert sent(request) == [*SENT, ("action", "buy")]
    assert request.headers["Referer"] == URL
    assert request.headers["Origin"] == "https://a.example"
    assert form.fields["many"] == ["1", "3"]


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
    assert saved.method == "GET"
    assert saved.url.partition("?")[0] == "https://a.example/save"
    assert sent(saved)[-1] == ("save", "Submit")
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


SEARCH = "<form action=/search><input name=q></form>"
LOGIN = "<form id=in method=post action=/in><input name=user><input name=password type=password></form>"


def test_values_go_to_the_first_form_that_has_them_all():
    form = fake_response(URL, SEARCH + LOGIN).form()
    request = form.submit({"user": "tea", "password": "secret"})
    assert request.url == "https://a.example/in"
    assert request.body == b"user=tea&password=secret"
    assert form.submit().url == "https://a.example/search?q="


def test_values_that_fit_none_of_several_forms_are_refused():
    with pytest.raises(trawl.ConfigError, match=r"has \['q'\].*#in has \['user', 'password'\]") as error:
        fake_response(URL, SEARCH + LOGIN).form().submit({"name": "tea", "password": "secret"})
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(("markup", "css"), [(LOGIN, None), (SEARCH + LOGIN, "[method=post]")])
def test_an_only_form_or_a_chosen_one_takes_new_fields(markup, css):
    assert fake_response(URL, markup).form(css).submit({"new": 1}).body == b"user=&password=&new=1"


@pytest.mark.parametrize(
    "markup",
    [
        "<div><form><input name=a></div>\r\né<input name=b></form><input name=no>",
        "<div><form><input name=a></div><script>'</form>'</script><!-- </form> --><input name=b>",
        "<table><form><tr><td><input name=a><input name=b></form><input name=no></table>",
        "<form><div><input name=a></form><input name=b></div><input name=no>",
        "<input name=no><table><tr><td><form><input name=a></table><input name=b></form>" + SEARCH,
    ],
)
def test_a_form_owns_what_a_browser_gives_it_in_misnested_markup(markup):
    response = fake_response(URL, markup)
    assert response.form().fields == response.form("[name=b]").fields == {"a": "", "b": ""}


@pytest.mark.parametrize(
    ("charset", "accepted", "body"),
    [
        ("utf-8", "nonsense shift_jis utf-8", b"_charset_=Shift_JIS&q=%93%FA"),
        ("latin1", "", b"_charset_=windows-1252&q=%26%2326085%3B"),
        ("latin1", "utf-16", b"_charset_=UTF-8&q=%E6%97%A5"),
    ],
)
def test_a_form_is_sent_in_the_encoding_that_it_accepts(charset, accepted, body):
    markup = f"<form method=post accept-charset='{accepted}'><input type=hidden name=_charset_>".encode()
    response = fake_response(URL, markup, headers={"Content-Type": f"text/html; charset={charset}"})
    assert response.form().submit({"q": "日"}).body == body


def test_a_response_made_by_hand_submits_its_form():
    response = trawl.Response(
        "https://a.example", headers={"Content-Type": "text/html"}, body=SEARCH.encode()
    )
    assert response.form().submit().url == "https://a.example/search?q="


def test_submit_names_what_it_cannot_take(form):
    with pytest.raises(trawl.ConfigError, match="takes a dict, not list"):
        form.submit([("a", 1)])
    with pytest.raises(trawl.ConfigError, match="submit has no option 'formdata'"):
        form.submit(formdata={})


def posted(markup, values=None):
    return sent(fake_response(URL, f"<form method=post action=/>{markup}</form>").form().submit(values))


# Each expected value is what Chromium sent for the same markup.
@pytest.mark.parametrize(
    ("attributes", "value"),
    [
        ("type=range", "50"),
        ("type=RANGE value=soon", "50"),
        ("type=range min=0 max=5", "3"),
        ("type=range min=-5 max=0", "-2"),
        ("type=range min=10 max=5", "10"),
        ("type=range min=0 max=10 step=3 value=1000", "9"),
        ("type=range min=0 max=1 step=0.1 value=0.35", "0.4"),
        ("type=range min=0.5 step=ANY", "50.25"),
        ("type=range step=10 value=-3.5", "6.5"),
        ("type=range min=0 max=1e30", "5e+29"),
        ("type=color", "#000000"),
        ("type=color value=#ABCDEF", "#abcdef"),
        ("type=color value=RebeccaPurple", "rebeccapurple"),
        ("type=number value=5.50", "5.50"),
        ("type=number value=1,5", ""),
        ("type=text value=' a\nb '", " ab "),
        ("type=url value=' a\nb '", "ab"),
        ("type=' hidden' value=' a\nb '", " ab "),
        ("type=email multiple value=' a@b.c , d@e.f '", "a@b.c,d@e.f"),
        ("type=date value=2024-02-29", "2024-02-29"),
        ("type=date value=2023-02-29", ""),
        ("type=date value=0000-01-01", ""),
        ("type=month value=2024-02", "2024-02"),
        ("type=month value=2024-13", ""),
        ("type=week value=2020-W53", "2020-W53"),
        ("type=week value=2021-W53", ""),
        ("type=time value=09:05:00", "09:05:00"),
        ("type=time value=9:05", ""),
        ("type=datetime-local value='2024-01-02 03:04'", "2024-01-02T03:04"),
        ("type=datetime-local value=2024-01-02T03:04:00.000", "2024-01-02T03:04"),
        ("type=datetime-local value=2024-01-02T03:04:05.500", "2024-01-02T03:04:05.5"),
        ("type=datetime-local value=2024-01-02T03:04Z", ""),
    ],
)
def test_an_input_sends_the_value_that_a_browser_makes_of_it(attributes, value):
    assert posted(f"<input name=a {attributes}>") == [("a", value)]


@pytest.mark.parametrize(("attributes", "direction"), [("", "ltr"), ("dir=auto value='1 שלום a'", "rtl")])
def test_dirname_sends_the_direction_of_the_text(attributes, direction):
    assert posted(f"<input name=a dirname=a.dir {attributes}>")[-1] == ("a.dir", direction)


@pytest.mark.parametrize("state", ["", "checked"])
@pytest.mark.parametrize(("given", "values"), [(False, "0"), ([], "0"), (True, "01"), (None, ""), ("2", "2")])
def test_checking_or_clearing_a_box_keeps_a_hidden_field_of_the_same_name(state, given, values):
    markup = f"<input type=hidden name=a value=0><input type=checkbox name=a value=1 {state}>"
    assert posted(markup, {"a": given}) == [("a", value) for value in values]


BUTTONS = """<input type=submit name=save value=Save><button name=do value=keep></button>
<button name=do value=drop formaction=/drop></button><input type=image name=map>"""


@pytest.mark.parametrize(
    ("values", "pairs"),
    [
        ({"do": "drop"}, [("do", "drop")]),
        ({"do": "other"}, [("do", "other")]),
        ({"do": True}, [("do", "keep")]),
        ({"do": None}, [("save", "Save")]),
        ({"map.x": 3}, [("map.x", "3"), ("map.y", "0")]),
    ],
)
def test_a_button_that_the_values_name_is_pressed_in_place_of_the_first(values, pairs):
    assert posted(BUTTONS, values) == pairs


def test_a_button_that_the_values_name_chooses_the_action():
    form = fake_response(URL, f"<form method=post>{BUTTONS}</form>").form()
    assert form.submit({"do": "drop"}).url == "https://a.example/drop"


def test_a_value_for_a_text_box_does_not_press_a_button_of_the_same_name():
    assert posted(f"<input name=do>{BUTTONS}", {"do": "tea"}) == [("do", "tea"), ("save", "Save")]
