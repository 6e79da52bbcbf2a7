"""JSON-LD and microdata, as sites write them."""

import pytest

import trawl
from trawl.testing import fake_response

URL = "https://a.example/teas/"
TEA = {"@type": "Product", "name": "Sencha"}


def json_ld(*scripts, type=None):
    markup = "".join(f'<script type="application/ld+json">{script}</script>' for script in scripts)
    return fake_response(URL, markup).structured_data(type)


@pytest.mark.parametrize(
    "script",
    [
        '{"@type": "Product", "name": "Sencha"}',
        '[[{"@type": "Product", "name": "Sencha"}], null, 1, {}]',
        '{"@context": "https://schema.org", "@graph": [{"@type": "Product", "name": "Sencha"},]}',
        '{"@graph": {"@type": "Product", "name": "Sencha"}}',
        '{"@type": "Product", // it\'s "the" kind\n /* and */ "name": "Sencha", /* last */ };',
        '<!-- {"@type": "Product", "name": "Sencha"} -->',
        '<!-- Made by a "plugin" --> {"@type": "Product",, "name": "Sencha"}',
        '//<![CDATA[\n{"@type": "Product", "name": "Sencha"}\n//]]>',
        '/*<![CDATA[*/{"@type": "Product", "name": "Sencha"}/*]]>*/',
        '<![CDATA[{"@type": "Product", "name": "Sencha"}]]>',
        "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;Sencha&quot;}",
    ],
)
def test_json_ld_is_read_as_sites_write_it(script):
    assert json_ld(script) == [TEA]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("two\nlines", "two\nlines"),
        ("https://a.example/* ,] */ <!-- ]]>", "https://a.example/* ,] */ <!-- ]]>"),
        (r"it\'s \"C:\temp\\\x\" \u00e9", 'it\'s "C:\temp\\\\x" é'),
    ],
)
def test_mending_json_ld_keeps_its_strings(written, meant):
    assert json_ld(f'{{"name": "{written}",}}') == [{"name": meant}]


def test_a_script_may_hold_several_objects():
    assert json_ld('{"n": 1} {"n": 2},\n{"n": NaN}') == [{"n": 1}, {"n": 2}, {"n": None}]


@pytest.mark.parametrize("broken", ['{"name": "a 5" pot"}', "[" * 5000, '{"name": }'])
def test_json_ld_that_cannot_be_read_is_skipped_with_a_log_line(broken, caplog):
    assert json_ld(broken, '{"n": 1}') == [{"n": 1}]
    assert f"{URL} has JSON-LD that cannot be read" in caplog.text


@pytest.mark.parametrize("written", ['"Product"', '["Thing", "Product"]', '"http://schema.org/Product"'])
def test_items_can_be_picked_by_type(written):
    others = '[{"@type": "ProductGroup"}, {"@type": {}}, {"n": 0}]'
    assert [item["n"] for item in json_ld(f'{{"@type": {written}, "n": 1}}', others, type="Product")] == [1]


def test_a_type_must_be_a_name():
    with pytest.raises(trawl.ConfigError, match="name of a type"):
        json_ld(type=5)


def test_microdata_has_the_shape_of_json_ld():
    markup = """
    <div itemscope itemtype="https://schema.org/Product" itemid="#sencha" itemref="more">
      <h1 itemprop="name"> Sencha
        <b>Uji</b></h1>
      <img itemprop="image" src="1.png"><img itemprop="image" src="2.png">
      <p itemprop="offers" itemscope itemtype="http://schema.org/Offer">
        <span itemprop="price" content="4.50">4,50 €</span>
        <time itemprop="validFrom" datetime="2026">now</time>
    </div>
    <p id="more"><meta itemprop="sku mpn" content="S1">"""
    assert fake_response(URL, markup).structured_data("Product") == [
        {
            "@type": "Product",
            "@id": URL + "#sencha",
            "name": "Sencha Uji",
            "image": [URL + "1.png", URL + "2.png"],
            "offers": {"@type": "Offer", "price": "4.50", "validFrom": "2026"},
            "sku": "S1",
            "mpn": "S1",
        }
    ]


def test_microdata_that_refers_to_itself_ends():
    markup = "<p itemscope itemref=a><p id=a itemprop=next itemscope itemref=a><b itemprop=name>a</b>"
    assert fake_response(URL, markup).structured_data() == [{"next": {"name": "a"}}]


def test_microdata_that_multiplies_is_skipped_with_a_log_line(caplog):
    levels = (
        f"<p id={side}{n} itemprop=x itemscope itemref='a{n + 1} b{n + 1}'>"
        for n in range(40)
        for side in "ab"
    )
    assert fake_response(URL, "<p itemscope itemref=a0>" + "".join(levels)).structured_data() == []
    assert "too large" in caplog.text


def test_type_without_its_sign_is_known_as_schema_orgs_alias():
    assert json_ld('{"type": "Product", "name": "Sencha"}', type="Product") == [
        {"type": "Product", "name": "Sencha"}
    ]


def test_a_type_that_no_top_level_item_has_is_looked_for_inside_them():
    inner = '{"@type": "ItemList", "itemListElement": [{"item": {"@type": "Product", "name": "Assam"}}]}'
    assert json_ld(inner, type="Product") == [{"@type": "Product", "name": "Assam"}]
    assert json_ld(inner, '{"@type": "Product", "name": "Sencha"}', type="Product") == [TEA]


def test_the_values_of_a_microdata_property_are_in_tree_order():
    page = """<b id=a itemprop=n>1</b><p itemscope itemref="c a"><b itemprop=n>2</b></p>
    <b id=c itemprop=n>3</b>"""
    assert fake_response(URL, page).structured_data() == [{"n": ["1", "2", "3"]}]
