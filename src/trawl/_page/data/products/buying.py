"""Whether a page lets its reader buy what it shows."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from turbohtml import Element

from ...document import Document
from ..names import names_of
from ..shown import is_hidden, shown_text
from ..subject import Subject
from ..wording import any_of
from .cards import Cards

_BUY = re.compile(
    any_of(
        r"""
        add_(?:\w+_)?to_(?:my_|shopping_)?(?:cart|bag|basket|trolley) buy(?:_it)?_now buy$ pre-?order
        order_now in_den_(?:warenkorb|einkaufswagen) jetzt_kaufen ajouter_au_panier acheter
        (?:añadir|agregar)_al?_ comprar aggiungi_al_carrello acquista adicionar_ao
        in_(?:mijn_|de_|het_)?winkel do_koszyka kup_teraz do_košíku? koupit kosárba adaugă_în_coș
        sepete_ekle lägg_i_(?:varu|kund) legg_i_handle læg_i_kurv köp$ kjøp$ lisää_(?:ostos)?koriin
        в_корзину купить купити до_кошика στο_καλάθι カートに 加入购物车 加入購物車 장바구니_담기
        구매하기 thêm_vào_giỏ mua_ngay beli_sekarang הוסף_לסל أضف_إلى
        """
    ),
    re.I,
)
_BUY_NAMES = re.compile(
    r"add ?(?:to )?(?:cart|bag|basket)|addto(?:cart|bag|basket)|buy (?:now|button|btn)|btn (?:buy|cart)"
)
_OUT_OF_STOCK = (
    r"\W*(?:(?:currently|temporarily|sorry,?|this (?:item|product) is|availability:|attualmente|derzeit) )*"
    + any_of(
        r"""
        out_of_stock sold_out unavailable no_longer_available discontinued ausverkauft
        nicht_(?:mehr_)?(?:verfügbar|lieferbar|auf_lager|vorrätig) (?:en_)?rupture_de_stock épuisé
        indisponible agotado sin_stock no_disponible esaurito non_disponibile esgotado indisponível
        uitverkocht niet_op_voorraad (?:produkt_)?niedostępny vyprodáno slut_i_lager utsolgt udsolgt
        tükendi нет_в_наличии немає_в_наявності 在庫切れ 売り切れ 缺货 품절 hết_hàng
        """
    )
    + r"\W*$"
)
_IN_STOCK = (
    r"\W*(?:availability: |only )?(?:\d+ (?:left )?)?"
    + any_of(
        r"""
        in_stock auf_lager sofort_lieferbar vorrätig en_stock disponibilità_immediata em_estoque
        op_voorraad skladem i_lager på_lager stokta в_наличии в_наявності 在庫あり 有货 còn_hàng
        """
    )
    + r"\b(?! ?(?:only|\())"
)
_STOCK = re.compile(f"(?P<out_of_stock>{_OUT_OF_STOCK})|(?P<in_stock>{_IN_STOCK})", re.I)
_VARIANT_NAMES = re.compile(r"\b(?:swatch|variant|option|sizes|size (?:select|pick|list|button)|badge)")
_OTHER_CONTROLS = (
    "input:is([type=submit], [type=button], [type=image]), [role=button]:not(button), "
    "a:is([class*=btn], [class*=utton], [class*=cart], [class*=buy], [class*=basket])"
)
_MOST_CONTROLS, _MOST_BUYING = 600, 20
_PIECES_AFTER = 50


def buy_controls(document: Document) -> Iterator[Element]:
    """The first buttons and links that put something in a cart."""
    controls = itertools.chain(document.tree.iter_elements("button"), _other_controls(document))
    buying = (each for each in itertools.islice(controls, _MOST_CONTROLS) if _buys(each))
    return itertools.islice(buying, _MOST_BUYING)


def can_buy(control: Element) -> bool:
    label = _label(control)
    is_usable = control.attr("disabled") is None and not is_hidden(control)
    return is_usable and _BUY.match(label) is not None and not label.lower().startswith("pre")


def stated_availability(subject: Subject, cards: Cards) -> str | None:
    """What the page says of its stock, beside the product."""
    for piece in subject.own_text_after(_PIECES_AFTER, with_sidebars=True):
        stated = len(piece.text) <= 60 and _STOCK.match(piece.text)
        if stated and not (piece.is_named(_VARIANT_NAMES, 2) or cards.hold(piece.element)):
            return stated.lastgroup
    return None


def _other_controls(document: Document) -> Iterator[Element]:
    yield from document.tree.select(_OTHER_CONTROLS)


def _buys(control: Element) -> bool:
    return bool(_BUY_NAMES.search(names_of(control)) or _BUY.match(_label(control)))


def _label(control: Element) -> str:
    if control.tag == "input":
        return control.attr("value") or control.attr("alt") or ""
    return shown_text(control, 30)
