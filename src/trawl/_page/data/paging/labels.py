"""The links that say that they lead onwards."""

from __future__ import annotations

import enum
import itertools
import re
from collections.abc import Iterator

from turbohtml import Element

from ...document import Document
from ..names import names_of
from ..wording import any_of, any_word
from .links import Link, target_of

_NEXT = any_of(
    r"""
    next nächste[rs]? weiter vor(?:wärts)? suivante?s? siguientes? seguinte pr[oó]xim[ao] successiv[ao]
    avanti prossima volgende następn[aey] dalej další ďalš[ií]a? nasledujúca következő
    următo(?:area|r(?:ul)?) înainte nästa neste næste seuraava järgmine sonraki ileri berikutnya
    selanjutnya sljedeća naslednja tiếp(?:_theo)? sau след(?:ующая|ующие)? далее дальше впер[её]д
    наступна далі следваща напред επόμεν[ηοα] הבא التالية? بعدی? अगला ถัดไป 次へ? 次の 下一 下 后 後
    다음
    """
)
_PAGE = any_of(
    r"""
    page seite p[aá]gina strona str[aá]na stránka oldal sida side sivu sayfa halaman trang страница
    сторінка σελίδα עמוד الصفحة صفحه หน้า ページへ? 页 頁 페이지
    """
)
_OLDER = any_of(
    r"""
    older(?:_(?:posts|entries|articles|stories|news))? ältere_(?:beiträge|artikel|einträge|posts)
    (?:articles|messages)_plus_anciens entradas_(?:más_)?antiguas post_più_vecchi oudere_(?:berichten|posts)
    postagens_mais_antigas starsze_(?:wpisy|posty) 過去の投稿 next_(?:\d+(?:_\w+)?|results|posts|entries)
    """
)
# These may lead either way, or to anything at all.
_VAGUE = any_of(
    r"""
    (?:(?:load|show|see|view)_)?more(?:_\w+)? mehr(?:_\w+)? (?:ver|voir|cargar)_(?:más|mais|plus)
    показать_ещ[её] previous_(?:posts|entries) предыдущие_записи
    """
)
_NEXT_PAGE = f"{_NEXT} ?{_PAGE}|{_PAGE} ?{_NEXT}|{_OLDER}"
_LABEL = re.compile(
    rf"\W*(?:go to (?:the )?)?(?:(?P<NEXT_PAGE>{_NEXT_PAGE})|(?P<NEXT>{_NEXT})|(?P<VAGUE>{_VAGUE}))\W*", re.I
)
_ARROWS = frozenset(">\u203a»→⟩〉\u276f▶►▸⇒➔➜➡⟶\uff1e≫")
_NEXT_NAMES = any_word("next nextpostslink nextpage (?:chevron|angle|arrow|caret)_right")
# These links move a picture, or lead to the next thing of the page's own kind.
_OTHER_NAMES = any_word(
    r"slid\w+ carousel swiper slick gallery lightbox calendar month post product article thread topic last"
)
_MOST_CANDIDATES = 100


class Hint(enum.IntEnum):
    """How a link says so, with the surest first."""

    REL = enum.auto()
    NEXT_PAGE = enum.auto()
    NEXT = enum.auto()
    ARROW = enum.auto()
    VAGUE = enum.auto()


def hinted_links(document: Document, links: list[Link]) -> Iterator[tuple[Hint, str]]:
    in_head = ((Hint.REL, each) for each in document.tree.iter_elements("link") if _is_related(each))
    in_body = ((hint, link.element) for link in links if (hint := _hint_of(link)))
    for hint, element in itertools.islice(itertools.chain(in_body, in_head), _MOST_CANDIDATES):
        if url := target_of(element, document):
            yield hint, url


def _is_related(element: Element) -> bool:
    rel = element.attr("rel")
    return rel is not None and "next" in rel.lower().split()


def _hint_of(link: Link) -> Hint | None:
    element, text = link
    is_wordless = not any(map(str.isalnum, text))
    hint = _hint_in(text)
    if is_wordless or hint is Hint.NEXT:
        hint = min(filter(None, [hint, *map(_hint_in, _descriptions(element))]), default=None)
    if _is_related(element):
        # With words of its own, it may be the title of the next article.
        hint = Hint.REL if hint or is_wordless or text.isdigit() else Hint.ARROW
    may_be_named_so = is_wordless or "next" in (element.attr("class") or "").lower()
    if hint is None and may_be_named_so and _NEXT_NAMES.search(_names_at(element)):
        hint = Hint.ARROW
    if hint in (Hint.NEXT, Hint.ARROW) and _OTHER_NAMES.search(_names_at(element)):
        return Hint.VAGUE
    return hint


def _hint_in(label: str) -> Hint | None:
    if label in _ARROWS:
        return Hint.ARROW
    if label == ">>":
        return Hint.VAGUE  # It leads to the last page as often as to the next.
    match = _LABEL.fullmatch(label)
    return Hint[match.lastgroup] if match and match.lastgroup else None


def _descriptions(element: Element) -> list[str]:
    image = element.find("img")
    written = (element.attr("aria-label"), element.attr("title"), image and image.attr("alt"))
    return [each.partition(" - ")[0].strip()[:60] for each in written if each]


def _names_at(element: Element) -> str:
    """The names of the link, of its icon and of the element around it."""
    nearby = (element, next(element.iter_elements(), None), element.parent)
    return " | ".join(names_of(each) for each in nearby if isinstance(each, Element))
