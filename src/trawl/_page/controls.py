"""A form's controls: which they are, and the entries that they give."""

from __future__ import annotations

import bisect
import re
from typing import Any, TypeAlias

import turbohtml

from .._core.errors import ConfigError
from .document import collapsed

File: TypeAlias = tuple[str, bytes]
Entry: TypeAlias = tuple[str, str | File]
NEWLINE = re.compile(r"\r\n|\r|\n")
_CONTROLS = ("input", "select", "textarea", "button")


def owners(tree: turbohtml.Document, source: str) -> dict[turbohtml.Element, turbohtml.Element]:
    """The form of each control that has one, in the order of the page. `tree` must have positions."""
    forms = list(tree.iter_elements("form"))
    by_id = {form.attr("id"): form for form in reversed(forms) if form.attr("id")}
    # A form that the tree has ended early, as in <div><form></div>, owns what comes before its end tag.
    tags: list[tuple[tuple[int, int], turbohtml.Element | None]] = [((0, 0), None)]
    tags += [(_place(form), form) for form in forms]
    for token in turbohtml.tokenize(source, capture_attributes=False):
        if token.type is turbohtml.TokenType.END_TAG and token.tag == "form":
            tags.append(((token.line, token.col), None))
    tags.sort(key=lambda tag: tag[0])
    found = {}
    for control in tree.iter_elements(_CONTROLS):
        _, still_open = tags[bisect.bisect(tags, _place(control), key=lambda tag: tag[0]) - 1]
        named = control.attr("form")
        if form := (still_open or control.closest("form")) if named is None else by_id.get(named):
            found[control] = form
    return found


def _place(element: turbohtml.Element) -> tuple[int, int]:
    return element.position or (0, 0)


class Controls:
    def __init__(self, form: turbohtml.Element, owned: list[turbohtml.Element]) -> None:
        self.form = form
        self.names = dict.fromkeys(name for control in owned if (name := control.attr("name")))
        self._controls = [control for control in owned if not _disabled(control)]

    def button(self, wanted: str | bool) -> turbohtml.Element | None:
        buttons = [control for control in self._controls if _type(control) in ("submit", "image")]
        if isinstance(wanted, bool):
            return buttons[0] if wanted and buttons else None
        for button in buttons:
            if wanted in (button.attr("name"), button.attr("value"), collapsed(button.text)):
                return button
        raise ConfigError(f"The form has no submit button whose name, value or text is {wanted!r}.")

    def given(self, name: str, value: Any) -> list[str | File]:
        if value is None or value is False:
            return []
        if value is True:
            boxes = (
                c for c in self._controls if c.attr("name") == name and _type(c) in ("checkbox", "radio")
            )
            return [next((_value(box, "on") for box in boxes), "on")]
        if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], bytes):
            return [(str(value[0]), value[1])]
        if isinstance(value, bytes):
            raise ConfigError(f"The field {name!r} was given bytes. A file is (file name, bytes).")
        if isinstance(value, list | tuple):
            return [each for inner in value for each in self.given(name, inner)]
        return [str(value)]

    def entries(self, pressed: turbohtml.Element | None, charset: str) -> list[Entry]:
        # Of radio buttons that the markup checks, the last in each group stays so.
        radios = {c.attr("name"): c for c in self._controls if _type(c) == "radio" and _has(c, "checked")}
        entries: list[Entry] = []
        for control in self._controls:
            name, kind = control.attr("name") or "", _type(control)
            if kind == "image" and control == pressed:
                entries += [(f"{name}.{axis}" if name else axis, "0") for axis in "xy"]
            if not name or kind in ("image", "reset", "button") or (kind == "submit" and control != pressed):
                continue
            if kind == "select":
                entries += [(name, value) for value in _selected(control)]
            elif kind in ("checkbox", "radio"):
                if _has(control, "checked") and (kind == "checkbox" or radios[name] == control):
                    entries.append((name, _value(control, "on")))
            elif kind == "file":
                entries.append((name, ("", b"")))
            elif kind == "textarea":
                entries.append((name, control.text))
            elif kind == "hidden" and name.lower() == "_charset_":
                entries.append((name, charset))
            elif kind in ("hidden", "submit"):
                label = "Submit" if kind == "submit" and control.tag == "input" else ""
                entries.append((name, _value(control, label)))
            else:
                entries.append((name, NEWLINE.sub("", _value(control, ""))))
        return entries


def _type(control: turbohtml.Element) -> str:
    written = (control.attr("type") or "").strip().lower()
    if control.tag == "button":
        return written if written in ("reset", "button") else "submit"
    return (written or "text") if control.tag == "input" else control.tag


def _has(element: turbohtml.Element, attribute: str) -> bool:
    return element.attr(attribute) is not None


def _value(element: turbohtml.Element, default: str) -> str:
    value = element.attr("value")
    return default if value is None else value


def _disabled(control: turbohtml.Element) -> bool:
    if _has(control, "disabled") or control.closest("datalist"):
        return True
    in_legend = control.closest("fieldset[disabled] > legend:first-of-type")
    return control.closest("fieldset[disabled]") is not None and in_legend is None


def _selected(control: turbohtml.Element) -> list[str]:
    options = control.select("option")
    usable = [option for option in options if not option.closest("option[disabled], optgroup[disabled]")]
    chosen = [option for option in options if _has(option, "selected")]
    if not _has(control, "multiple"):
        drop_down = (control.attr("size") or "").strip() in ("", "0", "1")
        chosen = chosen[-1:] or (usable[:1] if drop_down else [])
    return [_value(option, collapsed(option.text)) for option in chosen if option in usable]
