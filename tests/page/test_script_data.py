"""The data in a page's scripts."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trawl
from trawl.testing import fake_response

A = "https://a.example/"


def data(script, name="state"):
    return fake_response(A, f"<script>{script}</script>").script_data(name)


def nuxt(entries):
    script = f"<script type=application/json id=__NUXT_DATA__>{json.dumps(entries)}</script>"
    return fake_response(A, script).script_data("__NUXT_DATA__")


def streamed(*pieces):
    pushes = "".join(f"<script>self.__next_f.push({json.dumps(piece)})</script>" for piece in pieces)
    return fake_response(A, f"<script>(self.__next_f=self.__next_f||[]).push([0])</script>{pushes}")


def test_a_json_script_is_found_by_its_id():
    response = fake_response(A, """<script id='a"b' type=application/json>{"n": [1]}</script><p id=p>1""")
    assert [response.script_data(name) for name in ('a"b', "p", "absent")] == [{"n": [1]}, None, None]
    with pytest.raises(trawl.ConfigError, match="takes an id or a name"):
        response.script_data(None)


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("{a: 1, 'b': [2,], 3: {},}", {"a": 1, "b": [2], "3": {}}),
        ("[!0, !1, void 0, undefined, null, NaN, true]", [True, False, None, None, None, None, True]),
        ("[.5, -1e3, 0xFF, 1_000, 12345678901234567890n]", [0.5, -1000.0, 255, 1000, 12345678901234567890]),
        (r"['it\'s', '\x41\u{1F375}\ud83c\udf75', `a'b`]", ["it's", "A🍵🍵", "a'b"]),
        ("{/* a: 1, */ b: '//}', // c: 2\n d: 3}", {"b": "//}", "d": 3}),
        (
            "{a: f(1, {b: 2}), c() { d; }, ...e, g: 1 + 2, h: /,}/, i: 4}",
            {"a": None, "g": None, "h": None, "i": 4},
        ),
        (r"""JSON.parse("{\"a\": \"\\u00e9\"}")""", {"a": "é"}),
        ("""JSON.parse('{"a": 1}')""", {"a": 1}),
        ("JSON.parse(decodeURIComponent('%5B1%5D'))", [1]),
        ("Object.freeze({a: 1})", {"a": 1}),
        ("other = window.third = [1]", [1]),
        ("[1]\nstart()", [1]),
    ],
)
def test_a_literal_becomes_the_python_value(literal, value):
    assert data(f"var state = {literal};") == value


@pytest.mark.parametrize(
    "expression",
    ["load()", "1 + 2", "[1].map(f)", "`a${b}`", "{a: 1", "'open", "JSON.parse(text)", "[1}", ""],
)
def test_what_would_have_to_be_run_or_is_broken_has_no_value(expression):
    assert data(f"state = {expression}") is None


@pytest.mark.parametrize("target", ["const state", "window.state", "self['state']", "var a = 1, state"])
def test_a_global_is_found_however_it_is_assigned(target):
    assert data(f"{target} = [1]") == data(f"{target} = [1]", "window.state") == [1]


@pytest.mark.parametrize(
    "decoy",
    [
        "// state = 2\n",
        "/* state = 2; */",
        "a = 'state = 2;';",
        "a = `${`; state = 2;`} state = 2;`;",
        "a = /[/']; state = 2;/;",
        "a = b / 2; c = '/; state = 2;';",
        "shop.state = 2; f().state = 2; my_state = 2; state.a = 2; state[a] = 2;",
        "state == 2; state += 2; f(state => 2);",
        "function f() { var state = 2; }",
        "state = {};",
    ],
)
def test_comments_strings_and_other_names_do_not_count(decoy):
    assert data(f"{decoy} state = 1;") == data(f"state = 1; {decoy}") == 1


def test_a_member_is_found_by_its_whole_path():
    assert data("window.shop.meta = {a: 1}; meta = 2", "shop.meta") == {"a": 1}


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(JSON_VALUES)
def test_any_json_is_read_the_same_as_a_literal_and_through_json_parse(value):
    text = json.dumps(value).replace("<", "\\u003c")
    assert data(f"state = {{a: {text}}}") == {"a": value}
    assert data(f"state = JSON.parse({json.dumps(text)})") == value


def test_nuxts_payload_is_decoded():
    entries = [
        ["ShallowReactive", 1],
        {"tea": 2, "again": 2, "gone": -1, "count": 9},
        {"name": 3, "added": 4, "sizes": 5, "tags": 7, "id": 8, "holes": 11},
        *("Assam", ["Date", "2024-05-01T00:00:00.000Z"], ["Map", 3, 6], 50, ["Set", 3]),
        *(["BigInt", "12345678901234567890"], ["EmptyRef", 10], "0", [6, -2]),
    ]
    tea = {"name": "Assam", "added": "2024-05-01T00:00:00.000Z", "sizes": {"Assam": 50}, "tags": ["Assam"]}
    tea |= {"id": 12345678901234567890, "holes": [50, None]}
    assert nuxt(entries) == {"tea": tea, "again": tea, "gone": None, "count": 0}
    file = fake_response(
        A + "_payload.json", json.dumps(entries), headers={"Content-Type": "application/json"}
    )
    assert file.script_data("__NUXT_DATA__") == nuxt(entries)


@pytest.mark.parametrize(
    "call",
    [
        '(function(a,b,c){b.name=a;c[0]=.5;return {tea:b,again:b,prices:c}}("Assam",{},Array(1)));',
        'function(a,b,c){return b.name=a,c[0]=.5,{tea:b,again:b,prices:c}}("Assam",{},Array(1))',
    ],
)
def test_the_state_of_nuxt_2_is_read_without_calling_its_function(call):
    tea = {"name": "Assam"}
    assert data(f"window.__NUXT__={call}", "__NUXT__") == {"tea": tea, "again": tea, "prices": [0.5]}


def test_the_app_routers_stream_is_joined_and_its_references_are_followed():
    tea = {"cost": "$$4", "story": "$2", "added": "$D2024-05-01", "gone": "$undefined", "sizes": "$Q4"}
    first = ["$", "$L1", None, {"tea": tea, "children": "$L5"}]
    response = streamed(
        [1, ':HL["/a.css","style"]\n1:I[7,[],"Card"]\n2:T7,茶\n'],
        [3, base64.b64encode(b"9:x3:o2,\xff\n").decode()],
        [1, f'4:[["s",50]]\n0:{json.dumps(first)}\n5:["$","$L1",null,{{"cos'],
        [1, 't":"$0:props:tea:cost"}]\n'],
    )
    tea = {"cost": "$4", "story": "茶\n9:x", "added": "2024-05-01", "gone": None, "sizes": {"s": 50}}
    assert response.script_data("__next_f.props") == [{"tea": tea}, {"cost": "$4"}]
    child = {"type": None, "key": None, "props": {"cost": "$4"}}
    assert response.script_data("__next_f") == {"0": {**child, "props": {"tea": tea, "children": child}}}
    assert fake_response(A, "<p>").script_data("__next_f") is None


def test_a_reference_that_loops_becomes_none():
    assert nuxt([{"self": 0, "wrapped": 1, "absent": 99}, ["Ref", 1]]) == dict.fromkeys(
        ("self", "wrapped", "absent")
    )
    assert streamed([1, '0:{"a":"$0","b":"$1"}\n1:"$1:x"\n']).script_data("__next_f") == {
        "0": {"a": None, "b": None}
    }


def test_a_payload_that_repeats_or_nests_without_bound_is_refused_with_a_warning(caplog):
    assert nuxt([*([number, number] for number in range(1, 60)), "x"]) is None
    rows = "".join(f'{number:x}:["${number + 1:x}","${number + 1:x}"]\n' for number in range(60))
    assert streamed([1, rows]).script_data("__next_f") is None
    assert data("state = " + "[" * 100_000) is None
    assert caplog.text.count("nests or repeats too much") == 3
