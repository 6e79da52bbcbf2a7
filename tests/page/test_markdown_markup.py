"""Markdown is faithful to what a reader sees, for the markup that real generators write."""

import re

import pytest
from markdown_it import MarkdownIt

import trawl
from trawl.testing import fake_response

A = "https://a.example"
CODE = "x = 1\n\nif x:\n    y = 20\n"


def in_main(html, **options):
    return fake_response(A, f"<main>{html}</main>").markdown(**options).strip()


def each(cases):
    """Run a test once for each named case."""
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


def lines(template, joint=""):
    """CODE with each line put into `template`, with its number."""
    return joint.join(template.format(n=n, line=line) for n, line in enumerate(CODE.splitlines(), 1))


NUMBERS = lines("{n}\n")
HIGHLIGHTED = {
    "Sphinx": f'<div class="highlight-python notranslate"><div class=highlight><pre><span></span>{CODE}</pre>'
    '<button class="copybtn o-tooltip--left"><svg>'
    "<title>Copy to clipboard</title></svg></button></div></div>",
    "Sphinx inline numbers": "<div class=highlight-python><div class=highlight><pre>"
    + lines("<span class=linenos>{n}</span>{line}\n")
    + "</pre></div></div>",
    "Pygments table": "<div class=highlight-python><table class=highlighttable><tr><td class=linenos>"
    f"<div class=linenodiv><pre>{NUMBERS}</pre></div><td class=code>"
    f"<div class=highlight><pre>{CODE}</pre></table></div>",
    "MkDocs Material": '<div class="language-python highlight"><pre id=__code_1><span></span>'
    '<nav class=md-code__nav><button class=md-clipboard title="Copy"></button></nav><code>'
    + lines(
        '<a id=__codelineno-{n} href="#__codelineno-{n}"></a>'
        "<span class=linenos data-linenos={n}></span>{line}\n"
    )
    + "</code></pre></div>",
    "Docusaurus 3": '<div class="language-python codeBlockContainer_Ckt0"><div class=codeBlockContent_biex>'
    '<pre class="prism-code language-python"><code class=codeBlockLines_e6Vv>'
    + lines("<span class=token-line><span class=codeLineNumber_Tfdd></span><span>{line}</span><br></span>")
    + "</code></pre><div class=buttonGroup__atx><button class=clean-btn>Copy</button></div></div></div>",
    "Docusaurus 1": '<pre class="prism-code language-python">'
    + lines("<div class=token-line><span>{line}</span></div>")
    + "</pre>",
    "Hugo inline": "<div class=highlight><pre class=chroma><code class=language-python data-lang=python>"
    + lines("<span class=line><span class=ln>{n}</span><span class=cl>{line}\n</span></span>")
    + "</code></pre></div>",
    "Hugo without classes": "<pre><code data-lang=python>"
    + lines(
        '<span style="display:flex"><span style="white-space:pre;user-select:none">{n}</span>{line}\n</span>'
    )
    + "</code></pre>",
    "Hugo table": "<div class=chroma><table class=lntable><tr><td class=lntd><pre class=chroma><code>"
    + lines("<span class=lnt>{n}\n</span>")
    + "</code></pre><td class=lntd><pre class=chroma>"
    f"<code data-lang=python>{CODE}</code></pre></table></div>",
    "Jekyll Rouge": '<div class="language-python highlighter-rouge">'
    "<div class=highlight><pre class=highlight><code>"
    f'<table class=rouge-table><tr><td class="rouge-gutter gl"><pre class=lineno>{NUMBERS}</pre>'
    f"<td class=rouge-code><pre>{CODE}</pre></table></code></pre></div></div>",
    "Hexo": '<figure class="highlight python"><table><tr><td class=gutter><pre>'
    + lines("<span class=line>{n}</span><br>")
    + "</pre><td class=code><pre>"
    + lines("<span class=line>{line}</span><br>")
    + "</pre></table></figure>",
    "Prism": f'<div class=code-toolbar><pre class="line-numbers language-python"><code>{CODE}'
    "<span aria-hidden=true class=line-numbers-rows><span></span></span></code></pre><div class=toolbar>"
    "<div class=toolbar-item><span>Python</span></div><div class=toolbar-item>"
    "<button>Copy</button></div></div></div>",
    "highlight.js": f'<pre><code class="hljs python">{CODE}</code>'
    "<button class=hljs-copy-button>Copy</button></pre>",
    "highlight.js numbers": '<pre><code class="hljs language-python"><table class=hljs-ln>'
    + lines(
        '<tr><td class="hljs-ln-line hljs-ln-numbers">'
        "<div class=hljs-ln-n>{n}</div><td class=hljs-ln-code>{line}"
    )
    + "</table></code></pre>",
    "GitHub readme": f'<div class="highlight highlight-source-python"><pre>{CODE}</pre>'
    "<div class=zeroclipboard-container><clipboard-copy aria-label=Copy>Copy</clipboard-copy></div></div>",
    "GitHub API": f"<pre lang=python><code>{CODE}</code></pre>",
    "GitHub gist": "<table class=highlight data-tagsearch-lang=python>"
    + lines('<tr><td class=blob-num data-line-number={n}><td class="blob-code blob-code-inner">{line}')
    + "</table>",
    "MediaWiki": '<div class="mw-highlight mw-highlight-lang-python mw-content-ltr"><pre>'
    + lines("<span class=linenos data-line={n}></span>{line}\n")
    + "</pre></div>",
    "VitePress": '<div class="language-python line-numbers-mode"><button class=copy>'
    "</button><span class=lang>python</span>"
    f"<pre class=shiki><code>{CODE}</code></pre><div class=line-numbers-wrapper aria-hidden=true>"
    + lines("<span class=line-number>{n}</span><br>")
    + "</div></div>",
    "Starlight": "<figure class=frame><pre data-language=python><code>"
    + lines(
        "<div class=ec-line><div class=gutter><div class=ln>{n}</div></div>"
        "<div class=code>{line}\n</div></div>"
    )
    + "</code></pre><div class=copy><button></button></div></figure>",
    "MDN": "<div class=code-example><div class=example-header><span class=language-name>python</span></div>"
    f'<pre class="brush: python notranslate"><code>{CODE}</code></pre></div>',
    "Pandoc": '<div class=sourceCode><pre class="sourceCode python">'
    f'<code class="sourceCode python">{CODE}</code></pre></div>',
    "SyntaxHighlighter": '<div class="syntaxhighlighter python"><table><tr><td class=gutter>'
    + lines("<div class=line>{n}</div>")
    + "<td class=code><div class=container>"
    + lines("<div class=line>{line}</div>")
    + "</div></table></div>",
    "react-syntax-highlighter": "<pre><code class=language-python>"
    + lines('<span><span class="linenumber react-syntax-highlighter-line-number">{n}</span>{line}\n</span>')
    + "</code></pre>",
    "title bar inside pre": "<pre><div><div><span>python</span><button>Copy code</button></div>"
    f"<div><code class=language-python>{CODE}</code></div></div></pre>",
}


@each(HIGHLIGHTED)
@pytest.mark.parametrize("css", [None, "main"])
def test_a_code_block_is_its_code_and_its_language_and_nothing_else(case, css):
    assert in_main(f"<p>Run:</p>{case}<p>Done.</p>", css=css) == f"Run:\n\n```python\n{CODE}```\n\nDone."


@each(
    {
        "numbers as tokens": (
            "<pre><span class=num>1</span> + <span class=mi>2</span></pre>",
            "```\n1 + 2\n```",
        ),
        "only numbers": ("<pre>1\n2\n3</pre>", "```\n1\n2\n3\n```"),
        "escaped underscore": (r"<pre>LIKE 'a<b>\</b>_b'</pre>", "```\nLIKE 'a\\_b'\n```"),
        "TeX": (r"<script src=mathjax.js></script><pre>\(a\)</pre>", "```\n\\(a\\)\n```"),
        "file name": ("<div><div class=title>tea.py</div><pre>x</pre></div>", "tea.py\n\n```\nx\n```"),
        "language of the prose": (
            "<div class=lang-de><div><p>So:</p><pre>x</pre></div></div>",
            "So:\n\n```\nx\n```",
        ),
        "numbered examples": ("<table><tr><td>1<td><pre>x</pre></table>", "1\n\n```\nx\n```"),
    }
)
def test_what_only_looks_like_decoration_of_code_is_kept(case):
    assert in_main(case[0]) == case[1]


TEX = r"\frac{a_1}{b^*}"
MATHML = "<mfrac><msub><mi>a</mi><mn>1</mn></msub><msup><mi>b</mi><mo>*</mo></msup></mfrac>"
ANNOTATED = (
    f"<math><semantics>{MATHML}<annotation encoding=application/x-tex>{TEX}</annotation></semantics></math>"
)
KATEX = (
    f"<span class=katex><span class=katex-mathml>{ANNOTATED}</span>"
    "<span class=katex-html aria-hidden=true><span>b</span><span>a</span></span></span>"
)


@each(
    {
        "KaTeX": KATEX,
        "MathML": f"<math>{MATHML}</math>",
        "MathML with TeX": ANNOTATED,
        "LaTeXML": f"<math alttext='{TEX}'><mi>other</mi></math>",
        "MathJax 2": f"<span class=MathJax_Preview>{TEX}</span><span class=MathJax><nobr>a1b</nobr><span "
        f"class=MJX_Assistive_MathML><math>{MATHML}</math></span></span><script type=math/tex>{TEX}</script>",
        "MathJax 2 source": f"<script type=math/tex>{TEX}</script>",
        "MathJax 3": "<mjx-container class=MathJax jax=CHTML>"
        "<mjx-math aria-hidden=true><mjx-c>a</mjx-c></mjx-math>"
        f"<mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
        "MathJax 4": f"<mjx-container><mjx-math data-latex='{TEX}'>"
        "<mjx-c>a</mjx-c></mjx-math></mjx-container>",
        "MediaWiki": "<span class=mwe-math-element><span class=mwe-math-mathml-inline style='display: none;'>"
        + ANNOTATED.replace(TEX, rf"{{\displaystyle {TEX}}}")
        + f"</span><img src=/f.svg class=mwe-math-fallback-image-inline alt='{TEX}'></span>",
        "Sphinx": rf'<span class="math notranslate nohighlight">\({TEX}\)</span>',
        "Sphinx picture": f"<img class=math src=/f.png alt='{TEX}'>",
        "MkDocs": rf"<span class=arithmatex>\({TEX}\)</span>",
        "GitHub": f"<math-renderer class=js-inline-math>${TEX}$</math-renderer>",
        "TeX in the text": rf"<script src=/mathjax/tex-chtml.js></script>\({TEX}\)",
    }
)
def test_a_formula_comes_out_once_as_tex(case):
    assert in_main(f"<p>So {case} holds.</p>") == f"So ${TEX}$ holds."


@each(
    {
        "KaTeX": f"<span class=katex-display>{KATEX}</span>",
        "MathML": f"<math display=block>{MATHML}</math>",
        "MathJax 2": "<div class=MathJax_Display>ab</div>"
        f"<script type='math/tex; mode=display'>{TEX}</script>",
        "Sphinx": f"<div class=math>\n\\[{TEX} % a comment\n\\]</div>",
    }
)
def test_a_displayed_formula_is_a_paragraph(case):
    assert in_main(f"<p>So:</p>{case}<p>Done.</p>") == f"So:\n\n$${TEX}$$\n\nDone."


@each(
    {
        "tag": "<script type=math/tex><img src=x onerror=f()></script>",
        "link": "<math alttext='[a](https://b.example)'></math>",
        "open code span": "<math alttext='`'></math> <code>&lt;img src=x></code>",
    }
)
def test_a_formula_cannot_add_markup(case):
    assert not re.search("<img|<a ", MarkdownIt().render(in_main(f"<p>{case}</p>")))


def test_a_formula_does_not_split_its_table_cell():
    row = in_main("<table><tr><th>a<th>b<tr><td><math alttext='|x|'></math><td>1</table>").splitlines()[-1]
    assert row == r"| $\vert x\vert$ | 1 |"


@each(
    {
        "power": ("10<sup>3</sup> and 2<sup>31</sup>-1", "10³ and 2³¹-1"),
        "negative power": ("10<sup>-3</sup>", "10⁻³"),
        "base": ("101<sub>2</sub> H<sub>2</sub>O", "101₂ H₂O"),
        "letters": ("2<sup>n</sup> 2<sup>n+1</sup> x<sub>i</sub>", "2^n 2^(n+1) x_i"),
        "decimal": ("10<sup>1.5</sup>", "10^(1.5)"),
        "in code": ("<code>2<sup>8</sup></code>", "`2⁸`"),
        "ordinal and sign": ("1<sup>st</sup> Tea<sup>®</sup>", "1st Tea®"),
        "footnote": ("In 1990<sup><a href=#n>2</a></sup>", f"In 1990[²]({A}/#n)"),
    }
)
def test_raised_and_lowered_text_stays_apart_from_its_base(case):
    assert in_main(f"<p>{case[0]}</p>") == case[1]


@each(
    {
        "display none": "<div style='color:red; DISPLAY : none !important'>No</div>",
        "visibility": "<span style=visibility:hidden>No</span>",
        "hidden": "<p hidden>No</p>",
        "closed dialog": "<dialog><p>No</p></dialog>",
        "closed menu": "<div id=m class=dropdown-menu hidden>No</div><i aria-controls=m></i>",
        "template": "<template><p>No</p></template>",
        "request for scripts": "<noscript><p>Bitte aktivieren Sie JavaScript.</p></noscript>",
        "tracking pixel": "<noscript><img width=1 height=1 src=/t></noscript>",
        "unlabelled icon": "<svg><text>No</text></svg>",
        "decorative icon": "<svg aria-hidden=true><title>No</title></svg>",
    }
)
def test_what_a_reader_cannot_see_is_left_out(case):
    assert in_main(f"<p>Tea</p>{case}") == "Tea"


@each(
    {
        "tab": "<div role=tabpanel hidden>Yes</div>",
        "accordion": "<h2><button aria-expanded=false aria-controls=p>Q</button>"
        "</h2><div id=p hidden>Yes</div>",
        "jQuery accordion": "<div class=accordion-content style=display:none>Yes</div>",
        "tabs by class": "<div class=tab-content><div style=display:none>Yes</div></div>",
        "details": "<details><summary>Q</summary>Yes</details>",
        "until found": "<div hidden=until-found>Yes</div>",
        "another property": "<p style='border:none; overflow:hidden'>Yes</p>",
        "noscript": "<noscript><p>Yes</p></noscript>",
    }
)
def test_what_one_click_shows_is_kept(case):
    assert in_main(f"<p>Tea</p>{case}").endswith("\n\nYes")


def test_a_shadow_root_is_read_with_its_slots_filled():
    card = (
        "<tea-card><template shadowrootmode=open><h2><slot name=title>Untitled</slot></h2><p>Brew:</p>"
        "<slot></slot><p><slot name=end>Enjoy.</slot></p></template>"
        "<p>Slowly.</p><i slot=title>Tea</i></tea-card>"
    )
    assert in_main(card) == "## *Tea*\n\nBrew:\n\nSlowly.\n\nEnjoy."


def test_a_block_that_react_streams_takes_the_place_of_its_placeholder():
    page = (
        "<main><h1>Tea</h1><!--$?--><template id=B:0></template><p>Loading</p><!--/$--><p>End.</p></main>"
        "<div hidden id=S:0><p>Late.</p></div><script>$RC('B:0','S:0')</script>"
    )
    assert fake_response(A, page).markdown() == "# Tea\n\nLate.\n\nEnd.\n"


@each(
    {
        "data-src": "<img alt=a src='data:image/gif;base64,R0lGOD' data-src=/a.jpg>",
        "placeholder file": "<img alt=a src=/blank.gif data-lazy-src=/a.jpg>",
        "srcset": "<img alt=a srcset='/s.jpg 300w, /a.jpg 900w,/m.jpg 600w'>",
        "data-srcset": "<img alt=a src='data:,' data-srcset='/s.jpg, /a.jpg 2x'>",
        "picture": "<picture><source srcset=/a.jpg><img alt=a></picture>",
        "noscript copy": "<img alt=a src='data:,' data-src=/a.jpg><noscript>"
        "<img alt=a src=/a.jpg></noscript>",
        "only in noscript": "<img alt=a src='data:,'><noscript><img alt=a src=/a.jpg></noscript>",
    }
)
def test_a_lazy_image_comes_out_once_with_its_real_address(case):
    assert in_main(f"<p>Pots</p>{case}") == f"Pots\n\n![a]({A}/a.jpg)"


def test_an_inline_image_gives_its_description_and_not_its_bytes():
    assert in_main(f"<p><img alt=Leaf src='data:image/png;base64,{'A' * 5000}'></p>") == "![Leaf](<>)"


def test_a_labelled_icon_gives_its_label():
    cells = "<td><svg role=img aria-label=Yes></svg><td><svg><title>No</title><path /></svg>"
    assert in_main(f"<table><tr><th>a<th>b<tr>{cells}</table>").splitlines()[-1] == "| Yes | No |"


@each(
    {
        "one cell": "<table><tr><td>{}</table>",
        "two columns": "<table><tr><td><td>{}</table>",
        "nested": "<table><tr><td><table><tr><td>{}<td></table></table>",
        "declared": "<table role=presentation><tr><td>{}<td><tr><td><td></table>",
    }
)
def test_a_layout_table_is_unwrapped_and_a_data_table_in_it_is_not(case):
    inner = "<h2>Brewing</h2><p>Warm it.</p><table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>"
    assert (
        in_main(case.format(inner)) == "## Brewing\n\nWarm it.\n\n| Tea | Min |\n| --- | --- |\n| Green | 2 |"
    )


@pytest.mark.parametrize("text", ["max_pool_size", "a__b", "größe_2", "_a_", "__init__", r"a\_b", "a_ _b"])
def test_underscores_read_back_as_they_were_written(text):
    assert MarkdownIt().renderInline(in_main(f"<p>{text}</p>")) == text


def test_an_identifier_is_not_escaped():
    assert in_main("<h2>max_size</h2><p>Set max_pool_size.</p>") == "## max_size\n\nSet max_pool_size."


def test_labels_that_a_style_sheet_sets_apart_do_not_run_together():
    assert in_main("<div><span>Anna</span><time>5 May</time></div>") == "Anna 5 May"


def test_a_heading_that_is_never_closed_ends_at_the_first_paragraph():
    assert in_main("<h1><b>Tea</b><p>One.<p>Two.") == "# **Tea**\n\nOne.\n\nTwo."


def test_two_line_breaks_end_a_paragraph():
    assert (
        in_main("<p>One<br>two.<br> <br><br><b>Three.<br><br>Four.</b>")
        == "One  \ntwo.\n\n**Three.**\n\n**Four.**"
    )


def test_a_defined_term_stays_text():
    assert MarkdownIt().render(in_main("<dl><dt id=a># a<dd>b</dl>")) == "<p># a</p>\n<p>b</p>\n"


def test_exclude_drops_what_it_matches():
    assert in_main("<p>Tea</p><p class=x>Buy</p>", exclude=".x") == "Tea"


def test_exclude_also_drops_what_css_matches():
    assert in_main("<p>Tea</p><div class=x><p>Buy</p></div>", css="p", exclude=".x") == "Tea"


def test_without_links_their_text_and_images_stay():
    assert in_main("<p><a href=/a>Assam</a> <img src=/i alt=i></p>", links=False) == f"Assam ![i]({A}/i)"


@pytest.mark.parametrize("argument", ["css", "exclude"])
def test_a_bad_selector_is_named(argument):
    with pytest.raises(trawl.ConfigError, match="'a\\[' is not a CSS selector"):
        in_main("Tea", **{argument: "a["})
