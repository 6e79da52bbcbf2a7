"""Generated expressions: the two evaluators agree, and no text gets an unplanned error from the parser."""

import generated_selectors
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import trawl
from trawl.testing import FakeWeb, run

TAGS = ["div", "div", "p", "a", "b", "span"]
TEXTS = ["x", "x", "y", " x  y ", "1", "12", "X\xa0y", "é\n", "it's", "&amp;"]
ATTRIBUTES = ['id="x"', 'id="y"', 'class="x y"', 'href="1"', 'href=""', "hidden", '@click="x"', 'class="X"']
ODDITIES = [
    "<!-- x -->",
    "<br>",
    "<script>x<y</script>",
    "<input checked>",
    "<o:p>x</o:p>",
    "</i>",
    "<?x y?>",
]
AXES = [
    "child", "descendant", "descendant-or-self", "self", "parent", "ancestor", "ancestor-or-self",
    "following-sibling", "preceding-sibling", "following",
]  # fmt: skip
OF_TWO = ["concat", "substring-before", "substring-after"]
STRINGS = ["'x'", "'x'", "'y'", "''", "'x y'", "'1'", '"it\'s"', "' '"]


def markup(random, depth):
    pieces = []
    for _ in range(random.randint(1, 3 + (depth > 2))):
        if depth and random.random() < 0.6:
            tag, attributes = random.choice(TAGS), " ".join(random.sample(ATTRIBUTES, random.randint(0, 2)))
            pieces.append(f"<{tag} {attributes}>{markup(random, depth - 1)}</{tag}>")
        else:
            pieces.append(random.choice(TEXTS if random.random() < 0.8 else ODDITIES))
    return "".join(pieces)


def document(random):
    return random.choice(["", "<!doctype html>", "<!-- y -->"]) + markup(random, 3)


class XPaths:
    """Mostly what lxml is trusted with, and a little of what lies just outside."""

    def __init__(self, random):
        self.random = random

    def one_of(self, *makers):
        made = self.random.choice(makers)
        return made() if callable(made) else made

    def step(self, depth):
        name = self.one_of(*TAGS, "*", "*", "*")
        step = self.one_of(
            name, name, name, f"{self.one_of(*AXES)}::{self.one_of(name, name, 'text()')}", ".."
        )
        return step + self.predicates(depth)

    def leaf(self, depth):
        return self.one_of("@id", "@class", "@href", "@*", "@checked", "text()", "text()") + self.predicates(
            depth
        )

    def predicates(self, depth):
        count = self.one_of(0, 0, 0, 1, 1, 2) if depth else 0
        return "".join(f"[{self.test(depth - 1)}]" for _ in range(count))

    def relative(self, depth):
        steps = [self.step(depth) for _ in range(self.one_of(0, 0, 1, 1, 2))]
        steps += self.one_of([], [self.leaf(depth)], [self.leaf(depth)], [self.leaf(depth), self.step(0)])
        first, *rest = steps or ["."]
        return first + "".join(self.one_of("/", "/", "//") + step for step in rest)

    def nodes(self, depth):
        path = self.one_of("//", "//", "//", ".//", "/html/body/", "") + self.relative(depth)
        return self.one_of(
            path, path, path, lambda: f"({path})[{self.test(0)}]", lambda: f"({path} | //{self.relative(0)})",
            lambda: f"({path})[{self.one_of('1', '2', 'last()')}]/{self.relative(0)}",
        )  # fmt: skip

    def string(self, depth):
        if depth < 0:
            return self.one_of(".", ".", "@id", "@class", "text()[1]", "(.//b)[1]", "text()", *STRINGS[:4])
        inner = self.string(depth - 1)
        return self.one_of(
            inner, inner, inner, "normalize-space()", "string()",
            f"{self.one_of('string', 'normalize-space', 'lower-case', 'upper-case')}({inner})",
            lambda: f"{self.one_of(*OF_TWO)}({inner}, {self.string(-1)})",
            lambda: f"({inner} || {self.string(-1)})",
        )  # fmt: skip

    def test(self, depth):
        literal, order = self.one_of(*STRINGS), self.one_of("=", "!=", "<", ">=")
        other = self.one_of("@id", "1")
        simple = self.one_of(
            "1", "2", "last()", "last() - 1", f"position() {order} 2",
            lambda: self.relative(depth),
            lambda: f"{self.relative(depth)} {self.one_of('=', '!=')} {self.one_of(literal, other)}",
            lambda: f"{self.string(0)} {self.one_of('=', '=', order)} {literal}",
            lambda: f"{self.one_of('contains', 'starts-with', 'ends-with')}({self.string(0)}, {literal})",
            lambda: f"{self.one_of('exists', 'empty', 'boolean')}({self.relative(depth)})",
            lambda: f"count({self.relative(depth)}) {order} 1",
            lambda: f"string-length({self.string(0)}) {order} 1",
        )  # fmt: skip
        joined = lambda: f"{simple} {self.one_of('and', 'or')} {self.test(0)}"  # noqa: E731
        return self.one_of(simple, simple, simple, f"not({simple})", joined)

    def value(self, depth):
        return self.one_of(
            lambda: self.string(1), lambda: self.relative(1), lambda: f"count({self.relative(1)})",
            lambda: f"string-join({self.relative(0)}, {self.one_of(*STRINGS, '@id')})",
            lambda: f"{self.one_of('contains', 'ends-with')}({self.string(0)}, {self.string(-1)})",
            lambda: f"({self.string(0)}, {self.nodes(0)})",
            lambda: self.one_of("wx:depth()", "wx:current-url(.)", "wx:elem()", "wx:internal-links()", "7"),
            lambda: f"map{{'a': {self.value(depth - 1)}, 'b': {self.nodes(0)}}}" if depth else "()",
        )  # fmt: skip

    def whole(self):
        nodes = self.nodes(2)
        return self.one_of(nodes, nodes, lambda: f"{nodes}{self.one_of('/', ' ! ')}{self.value(2)}")


def comparable(value):
    if isinstance(value, etree._Element):
        return value.base_url, [parent.index(child) for child, parent in _lineage(value)]
    if isinstance(value, dict):
        return {key: comparable(inner) for key, inner in value.items() if key != "exception"}
    return [comparable(inner) for inner in value] if isinstance(value, list) else (type(value), value)


def _lineage(element):
    while (parent := element.getparent()) is not None:
        yield element, parent
        element = parent


async def by_page(web, xpath, hooks=()):
    seeds = ", ".join(map(repr, web.pages))
    engine = trawl.WXPathEngine(session_manager=web.sessions(), respect_robots=False, hooks=hooks)
    expression = f"({seeds}) ! url(.) ! map{{'page': wx:current-url(), 'found': ({xpath})}}"
    async with engine.run(expression, 0, yield_errors=True) as values:
        return {value.get("page") or value["url"]: comparable(value) async for value in values}


class SeesEveryTree:
    """With such a hook, every page gets an lxml tree."""

    def post_parse(self, ctx, elem):
        return elem


@settings(max_examples=2 * settings().max_examples)
@given(st.randoms(use_true_random=True))
def test_an_xpath_gives_the_same_whichever_evaluator_runs_it(random):
    web = FakeWeb({f"https://site.test/{number}": document(random) for number in range(4)})
    xpath = XPaths(random).whole()
    # These pages nest their tags at random, which a browser's tree would mend, so both run on lxml's tree.
    by_lxml = run(by_page, web, xpath, [SeesEveryTree()])
    # `let` is beyond XPath 1.0, so elementpath runs this one.
    assert by_lxml == run(by_page, web, f"let $unused := 0 return ({xpath})"), xpath


@settings(max_examples=settings().max_examples // 4)
@given(st.randoms(use_true_random=True))
def test_an_xpath_gives_the_same_on_either_tree(random):
    web = FakeWeb(
        {
            f"https://site.test/{number}": generated_selectors.page(random, disputed=True)
            for number in range(3)
        }
    )
    paths = XPaths(random)
    xpath = f"{paths.nodes(2)} ! {paths.one_of('string(.)', lambda: paths.string(1))}"
    assert run(by_page, web, xpath) == run(by_page, web, xpath, [SeesEveryTree()]), xpath


PIECES = """
url( url('https://site.test/') url(.) /url( //url( ///url( ) ) ( [ ] { } (: :) ' " 'x' , follow= depth=
/ // . .. @ * $ $x ! ? # : :: := | || = => < - a text() map array let for in return if then else to function
as instance of cast xs:integer wx:depth wx:elem() string( concat( child Q{ é 1 1.5e3
""".split()  # noqa: SIM905
SOUP = st.lists(st.sampled_from([*PIECES, " ", "\n", "\0"]), max_size=8).map("".join)


@settings(max_examples=10 * settings().max_examples)
@given(
    st.sampled_from(["", "url('https://site.test/')", "url('https://site.test/')//a"]),
    SOUP | st.text(max_size=20),
    st.sampled_from(["", " ! url(.)"]),
)
def test_any_text_compiles_or_gives_an_error_that_points_into_it(start, middle, end):
    text = start + middle + end
    try:
        assert isinstance(trawl.WXPathEngine().run(text, 1), trawl.Run)
    except trawl.ExpressionError as error:
        assert 1 <= error.offset <= len(text.split("\n")[error.lineno - 1]) + 1
        assert error.msg in str(error)


@pytest.mark.parametrize(
    ("tail", "limit"),
    [
        ("/" + "(" * 33 + "1" + ")" * 33, "32 deep"),
        ("/a" * 200, "150 deep"),
        (" ! " + "-" * 5000 + "1", "150 deep"),
        ("/map{'a': " + "1 + " * 200 + "1}", "150 deep"),
        ("/'" + "x" * 50_000 + "'", "50,000 characters"),
    ],
    ids=["brackets", "steps", "signs", "in a map", "length"],
)
def test_length_and_nesting_have_limits(tail, limit):
    with pytest.raises(trawl.ExpressionError, match=limit):
        trawl.WXPathEngine().run("url('https://site.test/')" + tail, 1)
