"""Random pages and random selectors, for comparing answers between trees."""

WORDS = [
    "tea",
    " ",
    "\n  ",
    "12",
    " 3.5 ",
    "1e2",
    "-",
    "a &amp; b",
    "&lt;i&gt;",
    "é😀",
    "&nbsp;",
    "'\"",
    "\r\n",
    "&#13;",
]
VALUES = [
    "a",
    "b",
    "a b",
    " b\ta ",
    "A",
    "",
    "7",
    "0.1",
    "a-b",
    "x y/é?q=1&amp;r",
    "it's",
    "&quot;",
    "'&quot;<>",
    "text",
    "TEXT",
]
ATTRIBUTES = [
    "class",
    "class",
    "class",
    "id",
    "href",
    "src",
    "name",
    "type",
    "data-n",
    "hidden",
    "checked",
    "selected",
    "rel",
]
TAGS = [
    *(
        "div",
        "div",
        "p",
        "span",
        "a",
        "b",
        "ul",
        "li",
        "li",
        "table",
        "tbody",
        "tr",
        "td",
        "dl",
        "dt",
        "dd",
        "h2",
    ),
    *(
        "option",
        "input",
        "img",
        "svg",
        "path",
        "template",
        "script",
        "html",
        "head",
        "body",
        "title",
        "*",
        "*",
        "*",
    ),
]
FIXED = [
    "<script>if (a < b && c) '<p>'</script>",
    "<style>a > b { content: '&amp;' }</style>",
    "<textarea><b>&amp;</textarea>",
    "<iframe src='a b'><b>&amp;</iframe>",
    "<noscript><img src=a></noscript>",
    "<svg viewBox='0 0 1 1' class=a><title>a &amp; b</title><clipPath id=a><path d='' /></clipPath>"
    "<a xlink:href=b><text>tea</text></a><style>a > b {}</style>"
    "<foreignObject><p>tea</p></foreignObject></svg>",
    "<math><mi definitionURL=a>x</mi></math>",
    "<o:p a:b=c @click=d>tea</o:p>",
    "<SPAN CLASS=a Class=b hidden hidden=b>tea</SPAN >",
    "<wbr/>",
    "<!-- <a href=b> -->",
    "<!---->",
]
# A browser and lxml build different trees of these.
DISPUTED = [
    "<textarea>\n\na</textarea>",
    "<b>a<div>b</b>c</div>",
    "<div/>a",
    "</p>",
    "<table><form><tr><td>a</table>",
    "<i {{a}} '>\x01</i>",
    "</body></html><!--c-->",
    "a<wbr>b",
    "<embed src=a>b",
    "<?php a ?>",
    "<svg><style><![CDATA[a]]></style></svg>",
    "<svg><g></g><text><![CDATA[a]]></text></svg>",
    "\0",
    "<i class='a\fb'></i>",
]


def page(random, *, disputed=False):
    """Without `disputed`, it is a page of which a browser and lxml build the same tree."""

    def some(make, most=3):
        return "".join(make() + gap() for _ in range(random.randint(0, most)))

    def gap():
        return random.choice(["", "", "\n", " ", "\r\n", "\n<!-- a -->\n", "<!--b-->"])

    def outer_gap():
        return gap() if disputed else ""

    def attribute():
        name, value = random.choice(ATTRIBUTES), random.choice(VALUES)
        return f" {name}" if random.random() < 0.15 else f' {name}="{value}"'

    def start(tag):
        return f"<{tag}{''.join(attribute() for _ in range(random.randint(0, 3)))}>"

    def element(tag, content, optional_end=False):
        if tag == "pre" and not disputed:
            content = "a" + content
        return start(tag) + content + ("" if optional_end and random.random() < 0.3 else f"</{tag}>")

    def inline(depth, in_link=False):
        kind = random.randrange(12 if depth else 6)
        if kind < 4:
            return random.choice(WORDS)
        if kind == 4:
            return start(random.choice(["img", "input", "br"]))
        if kind == 5 and disputed and random.random() < 0.3:
            return random.choice(DISPUTED)
        if kind == 5:
            return random.choice(FIXED[:5] if in_link else FIXED)
        if kind == 6:
            return element("select", some(lambda: element("option", "tea", optional_end=True)))
        tag = random.choice(["span", "b"] if in_link else ["span", "b", "a"])
        return element(tag, some(lambda: inline(depth - 1, in_link or tag == "a")))

    def rows(depth):
        return some(lambda: element("tr", some(lambda: element("td", flow(depth), True), 2), True), 2)

    def block(depth):
        kind = random.randrange(9 if depth else 3)
        if kind == 0:
            return inline(2)
        if kind < 3:
            return element(random.choice(["p", "p", "h2", "pre"]), some(lambda: inline(2)))
        if kind == 3:
            return element("ul", some(lambda: element("li", flow(depth - 1), optional_end=True)))
        if kind == 4:
            head = random.choice(
                ["", "<col>\n", "<caption>tea</caption>", "<thead><tr><th>a</th></tr></thead>\n"]
            )
            body = random.choice([rows(depth - 1), element("tbody", rows(depth - 1))])
            return element("table", gap() + head + body + gap())
        if kind == 5:
            return element("dl", some(lambda: element("dt", inline(1)) + element("dd", flow(depth - 1)), 2))
        if kind == 6 and random.random() < 0.3:
            return element("a", element(random.choice(["div", "table"] if disputed else ["div"]), ""))
        return element(random.choice(["div"] * 6 + ["template"]), flow(depth - 1))

    def flow(depth):
        return some(lambda: block(depth))

    content = "".join(block(3) for _ in range(4))
    if random.random() < 0.1:
        return element("div", content) + gap()
    pixel = random.choice(
        ["", "", "<script>'<noscript></noscript>'</script><noscript>\n<img src=a></noscript>\n"]
    )
    head = random.choice(
        ["", *[element("head", gap() + "<title>a &amp; <b></title>" + pixel + start("meta") + gap())] * 5]
    )
    doctype = random.choice(["<!DOCTYPE html>", "<!doctype html>", "", '<?xml version="1.0"?>'])
    body = element("body", content, optional_end=True)
    html = element("html", outer_gap() + head + outer_gap() + body + outer_gap(), True)
    return gap() + doctype + gap() + html + outer_gap()


def css(random):
    def part():
        name, value = (
            random.choice(ATTRIBUTES),
            random.choice(["a", "b", "A", "a b", "", "text", "7", "checked", "it's", "é"]),
        )
        operator = random.choice(["=", "=", "~=", "|=", "^=", "$=", "*=", "!="])
        series = random.choice(["1", "2", "odd", "2n", "-n+2", "n+2", "0", "3n-1", "-2n-1"])
        return random.choice(
            [
                *(
                    ".a",
                    ".a",
                    ".b",
                    ".A",
                    "#a",
                    f"[{name}]",
                    f'[{name}{operator}"{value}"]',
                    f'[{name}="{value}" i]',
                ),
                f":{random.choice(['first', 'last', 'only'])}-{random.choice(['child', 'of-type'])}",
                f":nth-{random.choice(['child', 'last-child', 'of-type', 'last-of-type'])}({series})",
                random.choice(
                    [":not(.a)", ":not(p)", f":not([{name}])", ":not(*)", ":not(div > p)", ":is(p, .a)"]
                ),
                random.choice(
                    [
                        ":empty",
                        ":checked",
                        ":disabled",
                        ":root",
                        ":contains('tea')",
                        ":has(> b)",
                        ":link",
                        ":scope",
                    ]
                ),
            ]
        )

    def compound():
        return random.choice(TAGS) + "".join(part() for _ in range(random.choice([0, 0, 0, 1, 1, 2])))

    def selector():
        steps = [
            random.choice([" ", " ", " > ", " + ", " ~ "]) + compound()
            for _ in range(random.choice([0, 0, 1, 1, 2]))
        ]
        return compound() + "".join(steps)

    def ending():
        name = random.choice([*ATTRIBUTES, "viewbox", "viewBox", "xlink\\:href"])
        return random.choice(["", "", "::text", " ::text", f"::attr({name})", f" ::attr({name})"])

    end = ending()
    others = [selector() + random.choice([end, end, ending()]) for _ in range(random.choice([0, 0, 0, 1]))]
    return ", ".join([selector() + end, *others])


def xpath(random):
    """It may use the variables $text and $number."""
    pick = random.choice

    def step(depth):
        axis = pick([""] * 12 + [f"{name}::" for name in AXES])
        test = pick([*TAGS, *["*"] * 8, "text()", "text()", "node()", "comment()", "clippath", "DIV"])
        tests = "".join(f"[{predicate(depth - 1)}]" for _ in range(pick([0, 0, 1, 1, 2]) if depth else 0))
        return pick([axis + test + tests] * 12 + ["..", "."])

    def nodes(depth, starts=("", "", "./", ".//", ".//")):
        path = (
            pick(starts)
            + step(depth)
            + "".join(pick(["/", "//"]) + step(depth) for _ in range(pick([0, 0, 1])))
        )
        attribute = "@" + pick([*ATTRIBUTES, "*"])
        path = pick(
            [path] * 5 + [f"{path}/text()", f"{path}/{attribute}", attribute, f"{path}/{attribute}/.."]
        )
        if depth and random.random() < 0.2:
            return pick([f"{path} | {nodes(depth - 1, starts)}", f"({path})[{predicate(depth - 1)}]"])
        return path

    def text(depth):
        if not depth:
            return pick(
                ["'a'", "''", '"tea"', "'12'", "'😀'", "$text", ".", "@class", "@data-n", "text()", "name()"]
            )
        a, b = pick([text, text, nodes, number])(depth - 1), text(depth - 1)
        return pick(
            [
                *(f"string({a})", f"normalize-space({a})", "normalize-space()", f"concat({a}, {b})"),
                *(
                    f"substring-before({a}, {b})",
                    f"substring-after({a}, {b})",
                    f"translate({a}, 'aeé', 'A😀')",
                ),
                *(
                    f"substring({a}, {number(depth - 1)})",
                    f"substring({a}, {number(0)}, {number(depth - 1)})",
                ),
                *(f"name({nodes(depth - 1)})", f"local-name({nodes(depth - 1)})"),
            ]
        )

    def number(depth):
        if not depth:
            return pick(
                ["1", "2", "0", "-1", "1.5", ".1", "12", "$number", "1000000000000", "(1 div 0)", "(0 div 0)"]
            )
        a, b = pick([number, number, text])(depth - 1), number(depth - 1)
        return pick(
            [
                *(
                    f"count({nodes(depth - 1)})",
                    f"string-length({text(depth - 1)})",
                    f"number({a})",
                    "number()",
                ),
                *(
                    f"({a} {pick(['+', '-', '*', 'div', 'mod'])} {b})",
                    f"{pick(['floor', 'ceiling', 'round'])}({a})",
                ),
            ]
        )

    def truth(depth):
        a, b = (pick([text, number, nodes])(pick([0, depth])) for _ in range(2))
        return pick(
            [
                *(
                    f"{a} {pick(['=', '=', '!=', '<', '>='])} {b}",
                    f"not({a})",
                    f"{a} {pick(['and', 'or'])} {b}",
                ),
                *(
                    f"contains({a}, {text(0)})",
                    f"starts-with({a}, {text(0)})",
                    f"{a} = true()",
                    f"@data-n > {number(0)}",
                ),
            ]
        )

    def predicate(depth):
        position = pick(
            ["1", "2", "last()", "last() - 1", "position() > 1", "position() mod 2 = 0", "$number"]
        )
        return pick([position, position, truth(depth), truth(depth), nodes(depth), "@class", "@class='a'"])

    anywhere = ("//", "//", "//", ".//", "/html/", "/", "")
    return pick([nodes(2, anywhere), nodes(1, anywhere), nodes(1, anywhere), text(2), number(2), truth(1)])


AXES = [
    *("ancestor", "ancestor-or-self", "descendant", "descendant-or-self", "following", "following-sibling"),
    *("parent", "preceding", "preceding-sibling", "self"),
]
