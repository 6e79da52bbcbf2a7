"""`trawl repair`, between a night that failed and the next one."""

import json
import textwrap
from pathlib import Path

import pytest
from shop import NEW, OLD, TEAS, pages
from web import Answer, cli, redirect

DETAILS = """
import trawl


class Teas(trawl.Spider):
    start_urls = ["{url}/"]

    def parse(self, response):
        yield response.follow_all(".product h2 a", self.tea)
        yield response.follow_all("a.next")

    def tea(self, response):
        yield {
            "name": response.css("h1.name::text").get(),
            "price": response.css(".price::text").get(),
            "grower": response.css(".grower::text").get(),
        }
"""

BY_HAND = """
# Prices für Tee. Keep this comment.
import datetime

import trawl

ROW = 'li.product'   # one for each tea
SELECTORS = {'grower': '.grower', 'tags': '//ul[@class="tags"]/li/text()'}
STARS = ['One', 'Two', 'Three', 'Four', 'Five']


class Teas(trawl.Spider):
    start_urls = ['{url}/']
    link = 'h2 a::attr(href)'

    def on_start(self, resuming):
        self.state['seen'] = []

    def text(self, node, css):
        return node.css(css + '::text').get().strip()

    def parse(self, response):
        for row in response.css(ROW):
            price = float(row.css('.price::text').get().lstrip('£'))
            yield response.follow(row.css(self.link).get(), self.tea, cb_kwargs={'listed': price})
        yield response.follow(response.xpath('//a[@class="next"]/@href').get())

    async def tea(self, response, listed):
        print('reading', response.url)
        if response.url in self.state['seen']:
            return
        self.state['seen'].append(response.url)
        response.css('aside').drop()
        box = response.css('.product-page')
        item = dict(name=self.text(box, 'h1'), listed=listed)
        item['price'] = float(box.css('.price::text').re_first(r'[\\d.]+'))
        item['grower'] = self.text(box, SELECTORS['grower'])
        item['tags'] = response.xpath(SELECTORS['tags']).getall()
        item['stars'] = STARS.index(box.css('.stars::attr(class)').get().split()[-1]) + 1
        item['at'] = datetime.datetime.now().timestamp()
        yield item
"""

ROWS = """
import trawl


class Teas(trawl.Spider):
    start_urls = ["{url}/"]

    def parse(self, response):
        for row in response.xpath('//li[@class="product"]'):
            yield {
                "name": row.xpath("normalize-space(h2)").get(),
                "price": float(row.xpath('span[@class="price"]/text()').get()[1:]),
                "url": response.urljoin(row.xpath(".//h2/a/@href").get()),
            }
        yield response.follow_all("a.next")
"""

RULES = """
import trawl


class Teas(trawl.LinkSpider):
    start_urls = ["{url}/"]
    rules = [trawl.Rule(css=".product h2 a", callback="tea"), trawl.Rule(css="a.next")]

    def tea(self, response):
        yield {"name": response.css("h1.name").xpath("string()").get()}
"""


class Job:
    """A spider that has had a good night."""

    def __init__(self, site, code, *flags, output="teas.jsonl"):
        self.site, self.file, self._flags = site, Path("teas.py"), (*flags, "-o", output)
        self.file.write_bytes(code.replace("{url}", site.url).encode())
        self.code = self.file.read_bytes()
        assert self.night().returncode == 0

    def night(self):
        return cli("run", "teas.py", *self._flags)

    def bad_night(self, routes):
        self.site.routes = routes
        done = self.night()
        assert done.returncode == 1
        self.site.hits.clear()
        return done

    def items(self, *ignored):
        items = map(json.loads, Path("teas.jsonl").read_text().splitlines())
        return sorted(({k: v for k, v in item.items() if k not in ignored} for item in items), key=str)

    def changed_lines(self):
        pairs = zip(self.code.splitlines(), self.file.read_bytes().splitlines(), strict=True)
        return [new.decode().strip() for old, new in pairs if old != new]


def repair(*flags):
    done = cli("repair", "teas.py", *flags)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("code", [DETAILS, ROWS, RULES], ids=["details", "rows", "rules"])
def test_after_a_redesign_the_mended_spider_gives_the_same_items(serve, code):
    job = Job(serve(pages(OLD)), code, "--record")
    before = job.items("url")
    assert "trawl repair teas.py\n" in job.bad_night(pages(NEW)).stderr
    done = repair("--apply")
    assert done.returncode == 0, done.stderr
    assert "'name': gives 12 of 12 old values" in done.stderr
    assert "/logout" not in job.site.fetched
    assert len(job.site.fetched) == len(set(job.site.fetched))
    assert "css-" not in job.file.read_text()
    assert job.night().returncode == 0
    assert job.items("url") == before


def test_a_spider_with_helpers_constants_and_conversions_keeps_all_but_its_selectors(serve):
    job = Job(serve(pages(OLD)), "\ufeff" + BY_HAND.replace("\n", "\r\n"), "--record")
    before = job.items("at")
    job.bad_night(pages(NEW))
    shown = repair()
    assert shown.returncode == 0, shown.stderr
    assert job.file.read_bytes() == job.code
    assert shown.stdout.startswith("--- teas.py\n+++ teas.py\n")
    assert "reading" not in shown.stdout.replace("print('reading'", "")

    assert repair("--apply").returncode == 0
    mended = job.file.read_bytes()
    assert mended.startswith("\ufeff\r\n# Prices für Tee. Keep this comment.\r\n".encode())
    assert mended.count(b"\r\n") == job.code.count(b"\r\n")
    assert job.changed_lines()[0] == "ROW = 'article.card'   # one for each tea"
    assert b"response.css('aside').drop()" in mended
    assert job.night().returncode == 0
    assert job.items("at") == before


def test_without_a_recording_it_goes_by_the_output_and_fetches_a_bounded_number_of_pages(serve):
    teas = [tea._replace(name=f"{tea.name} {n}", slug=f"{tea.slug}-{n}") for n in range(12) for tea in TEAS]
    job = Job(serve(pages(OLD, teas)), DETAILS, output="teas.csv")
    before = sorted(Path("teas.csv").read_text().splitlines())
    job.bad_night(pages(NEW, teas))
    done = repair("--apply")
    assert done.returncode == 0, done.stderr
    assert len(job.site.fetched) <= 80 < len(teas)
    assert job.night().returncode == 0
    assert sorted(Path("teas.csv").read_text().splitlines()) == before


def test_with_recordings_of_all_the_pages_it_sends_nothing(serve):
    job = Job(serve(pages(OLD)), DETAILS, "--record")
    job.bad_night(pages(OLD._replace(details=OLD.details.replace('"grower"', '"farm"'))))
    assert repair("--apply").returncode == 0
    assert job.changed_lines() == ['"grower": response.css(".farm::text").get(),']
    assert job.site.hits == []


@pytest.mark.parametrize(
    "step", ["open('stored', 'a').write(f'{item}\\n')", "item['price'] = item['price'][1:]"]
)
def test_a_hook_that_cleans_items_counts_and_one_that_stores_them_gets_no_trial(serve, step):
    hook = f"\n    def on_scraped_item(self, item):\n        {step}\n        return item\n"
    job = Job(serve(pages(OLD)), DETAILS + hook, "--record")
    job.bad_night(pages(NEW))
    Path("stored").write_text("")
    assert repair("--apply").returncode == 0
    assert '"price": response.css(".amount::text").get(),' in job.changed_lines()
    assert len(set(Path("stored").read_text().splitlines())) == (len(TEAS) if "stored" in step else 0)


@pytest.mark.parametrize("given", ["item", "None if item['grower'] == 'Li Wen' else item"])
def test_a_hook_that_stores_items_gets_no_made_up_value(serve, given):
    code = DETAILS.replace('".grower::text").get()', '".grower::text").get().strip()')
    code += f"""
    def on_scraped_item(self, item):
        open("stored", "a").write(item["grower"] + "\\n")
        return {given}
"""
    job = Job(serve(pages(OLD)), code, "--record")
    growers = set(Path("stored").read_text().splitlines())
    job.bad_night(pages(NEW._replace(details=NEW.details.replace("{grower}", ""))))
    done = repair()
    assert set(Path("stored").read_text().splitlines()) == growers
    assert "with a stub for it" in done.stderr


def test_a_field_that_is_gone_is_left_and_the_others_are_mended(serve):
    code = DETAILS.replace('".grower::text").get()', '".grower::text").get().strip()')
    job = Job(serve(pages(OLD)), code, "--record")
    # One grower is named on every page, which is right for a third of the teas.
    details = (
        NEW.details.replace("{grower}", "") + '<footer><p class="grower-of-the-month">Li Wen</p></footer>'
    )
    job.bad_night(pages(NEW._replace(details=details)))
    done = repair("--apply")
    assert done.returncode == 1
    assert "'grower'" in done.stderr.partition("Left as it is:")[2]
    assert len(job.changed_lines()) == 4
    assert '".grower::text"' in job.file.read_text()


def test_prices_that_were_cut_are_not_mended_into_the_old_ones(serve):
    job = Job(serve(pages(OLD)), DETAILS, "--record")
    on_sale = OLD.details.replace(
        '<p class="price">£{price:.2f}', '<del>£{price:.2f}</del><p class="price">£1.{price:.0f}'
    )
    job.bad_night(pages(OLD._replace(details=on_sale.replace('"grower"', '"farm"'))))
    done = repair("--apply")
    assert done.returncode == 1
    assert "If only the values have changed" in done.stderr
    assert job.changed_lines() == ['"grower": response.css(".farm::text").get(),']


@pytest.mark.parametrize(
    "teas",
    [
        [tea._replace(name=f"Coffee {at}", slug=f"coffee-{at}") for at, tea in enumerate(TEAS)],
        [*TEAS[:2], *(tea._replace(name=f"Coffee {at}", slug=f"coffee-{at}") for at, tea in enumerate(TEAS))],
    ],
    ids=["none is left", "two are left"],
)
def test_nothing_is_changed_on_thin_evidence(serve, teas):
    job = Job(serve(pages(OLD)), DETAILS, "--record")
    job.bad_night(pages(NEW, teas))
    done = repair("--apply")
    assert (done.returncode, done.stdout) == (1, "")
    assert "to go by" in done.stderr
    assert job.file.read_bytes() == job.code


def test_a_value_that_every_item_had_needs_a_name_that_fits(serve):
    teas = [tea._replace(grower="Tea Company") for tea in TEAS]
    job = Job(serve(pages(OLD, teas)), DETAILS, "--record")
    details = OLD.details.replace('<p class="grower">{grower}</p>', '<p class="copyright">Tea Company</p>')
    job.bad_night(pages(OLD._replace(details=details), teas))
    assert repair("--apply").returncode == 1
    assert job.file.read_bytes() == job.code


def test_pages_that_lie_deeper_than_its_tour_are_mended_too(serve):
    teas = [tea._replace(name=f"{tea.name} {n}", slug=f"{tea.slug}-{n}") for n in range(9) for tea in TEAS]
    job = Job(serve(pages(OLD, teas)), DETAILS, "--record")
    before = job.items()
    later = pages(OLD._replace(details=OLD.details.replace('"price"', '"cost"')), teas)
    job.bad_night(later | {path: body for path, body in pages(OLD, teas).items() if path[-1] in "0123"})
    assert repair("--apply").returncode == 0
    assert job.night().returncode == 0
    assert job.items() == before


@pytest.mark.parametrize("flags", [["--record"], []], ids=["recorded", "not recorded"])
def test_a_button_beside_a_title_is_never_followed(serve, flags):
    job = Job(serve(pages(OLD)), DETAILS, *flags)
    row = '<li><h3>{name}</h3><a href="/order/{slug}">Add</a> <a class="more" href="{path}">More</a></li>'
    job.bad_night(pages(OLD._replace(row=row)))
    assert repair("--apply").returncode == 0
    assert job.changed_lines() == ['yield response.follow_all("a.more", self.tea)']
    assert not any(target.startswith("/order") for target in job.site.fetched)


def test_a_guard_follows_its_field_and_an_output_that_on_start_opens_is_left_alone(serve):
    guard = '        if not response.css(".price"):\n            return\n        yield {'
    hook = "\n    def on_start(self, resuming):\n        self.log = open('log', 'w')\n"
    job = Job(serve(pages(OLD)), DETAILS.replace("        yield {", guard) + hook, "--record")
    # Some teas have a higher price in front of their own.
    routes = pages(OLD._replace(details=OLD.details.replace('"price"', '"cost"')))
    for tea in TEAS[::4]:
        path = OLD.path.format(slug=tea.slug)
        routes[path] = routes[path].replace(
            '<p class="cost">', '<p class="cost big">£99.00</p><p class="cost">'
        )
    before = job.items()
    job.bad_night(routes)
    Path("log").write_text("last night")
    done = repair("--apply")
    assert done.returncode == 0, done.stderr
    assert Path("log").read_text() == "last night"
    assert job.night().returncode == 0
    assert job.items() == before


def test_an_optional_field_is_not_mended_into_one_that_every_page_has(serve):
    def shop(markup):
        routes = pages(OLD)
        for at, tea in enumerate(TEAS):
            routes[OLD.path.format(slug=tea.slug)] += markup(f"{at}.49" if at % 3 else None)
        return routes

    code = DETAILS.replace('"grower": response.css(".grower', '"sale": response.css(".sale')
    flags = ("--record", "--expect-filled", "sale=0.5")
    job = Job(serve(shop(lambda sale: f'<b class="sale">{sale}</b>' if sale else "")), code, *flags)
    job.bad_night(shop(lambda sale: f"<b>{sale or '20.00'}</b>"))
    assert repair("--apply").returncode == 1
    assert job.file.read_bytes() == job.code


def test_it_logs_in_as_the_spider_does(serve):
    def for_members(routes):
        def answer(hit):
            return (
                routes.get(hit.target, Answer(status=404))
                if "member" in hit.headers.get("cookie", "")
                else "?"
            )

        return {"/login": redirect("/about", "Set-Cookie: member=0123456789abcdef"), "*": answer}

    login = """
    async def login(self, session):
        await session.fetch(trawl.Request("{url}/login", data={"password": "hunter2"}))
    """
    job = Job(
        serve(for_members(pages(OLD))), DETAILS + textwrap.indent(textwrap.dedent(login), "    "), "--record"
    )
    job.bad_night(for_members(pages(NEW)))
    done = repair()
    assert done.returncode == 0, done.stderr
    assert job.site.fetched.count("/login") == 1


def test_an_outage_suggests_no_repair_and_a_sound_spider_is_left_alone(serve):
    job = Job(serve(pages(OLD)), DETAILS, "--record", "--patience", "0", "--max-retries", "0")
    down = {path: Answer(status=500) if "/tea/" in path else body for path, body in pages(OLD).items()}
    assert "trawl repair" not in job.bad_night(down).stderr
    job.site.routes = pages(OLD)
    done = repair("--apply")
    assert (done.returncode, done.stdout) == (0, "")
    assert "nothing is broken" in done.stderr


def test_without_a_good_crawl_it_asks_for_items(serve):
    site = serve(pages(NEW))
    Path("teas.py").write_text(DETAILS.replace("{url}", site.url))
    assert "trawl repair" not in cli("run", "teas.py").stderr
    done = repair()
    assert done.returncode == 2
    assert "--items" in done.stderr
    items = [{"name": tea.name, "price": f"£{tea.price:.2f}", "grower": tea.grower} for tea in TEAS]
    Path("old.json").write_text(json.dumps(items, indent=2))
    done = repair("--items", "old.json")
    assert done.returncode == 0, done.stderr
