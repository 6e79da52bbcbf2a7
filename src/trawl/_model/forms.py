"""HTML forms, submitted as the HTML standard has a browser do it."""

from __future__ import annotations

import hashlib
import mimetypes
import re
from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack
from urllib.parse import urlencode

import turbohtml

from . import urls
from .document import Document, collapsed
from .errors import ConfigError
from .markdown import select
from .request import FollowOptions, Request

_File: TypeAlias = tuple[str, bytes]
_Entry: TypeAlias = tuple[str, str | _File]
_CONTROLS = ("input", "select", "textarea", "button")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_FORM_ROWS = ("table", "tbody", "thead", "tfoot", "tr")


def find_form(document: Document, url: str, session: str, css: str | None) -> Form:
    for element in select(document.tree, css or "form"):
        if (form := element.closest("form") or element.select_one("form")) is not None:
            return Form(form, document, url, session)
    raise ConfigError(f"{url} has no form" + (f" that matches {css!r}." if css else "."))


class Form:
    """A form on a page. `fields` holds what a browser would send, apart from the button."""

    def __init__(self, element: turbohtml.Element, document: Document, url: str, session: str) -> None:
        self._element = element
        self._document = document
        self._url = url
        self._session = session
        self._controls = [control for control in _owned(element, document) if not _disabled(control)]
        self._encoding = document.encoding
        if "utf" in (element.attr("accept-charset") or "").lower() or self._encoding.startswith("utf"):
            self._encoding = "utf-8"

    @property
    def fields(self) -> dict[str, str | list[str]]:
        values: dict[str, list[str]] = {}
        for name, value in self._entries(None):
            values.setdefault(name, []).append(value if isinstance(value, str) else value[0])
        return {name: each[0] if len(each) == 1 else each for name, each in values.items()}

    def __repr__(self) -> str:
        return f"<Form with {list(self.fields)}>"

    def submit(
        self,
        values: Mapping[str, Any] | None = None,
        *,
        button: str | bool = True,
        **options: Unpack[FollowOptions],
    ) -> Request:
        """The request that submitting sends, with `values` in place of the form's own.

        A list gives several values, None leaves a field out, True or False sets a check box, and
        `(file name, bytes)` is a file. `button` is a submit button's name, value or text; by default
        the first is pressed, and with False none.
        """
        pressed = self._button(button)
        entries = self._entries(pressed)
        for name, value in (values or {}).items():
            at = next((index for index, entry in enumerate(entries) if entry[0] == name), len(entries))
            entries = [entry for entry in entries if entry[0] != name]
            entries[at:at] = [(name, each) for each in self._given(name, value)]

        def setting(name: str) -> str:
            own = None if pressed is None else pressed.attr(f"form{name}")
            return ((self._element.attr(name) or "") if own is None else own).strip()

        action = self._document.resolve(setting("action")) if setting("action") else self._url
        if action is None:
            raise ConfigError(f"The form's action, {urls.shown(setting('action'))!r}, is not an http(s) URL.")
        origin = urls.origin_of(self._url)
        headers = {"Referer": self._url if action.startswith(origin + "/") else origin + "/"}
        method, body = "GET", b""
        if setting("method").lower() == "post":
            method, headers["Origin"] = "POST", origin
            headers["Content-Type"], body = self._body(entries, setting("enctype").lower())
        else:
            action = f"{action.partition('#')[0].partition('?')[0]}?{self._query(entries)}"
        given = options.get("headers") or {}
        replaced = {name.lower() for name in given}
        options["headers"] = {**{k: v for k, v in headers.items() if k.lower() not in replaced}, **given}
        options.setdefault("session", self._session)
        return Request(action, method=method, body=body, **options)

    def _button(self, wanted: str | bool) -> turbohtml.Element | None:
        buttons = [control for control in self._controls if _type(control) in ("submit", "image")]
        if isinstance(wanted, bool):
            return buttons[0] if wanted and buttons else None
        for button in buttons:
            if wanted in (button.attr("name"), button.attr("value"), collapsed(button.text)):
                return button
        raise ConfigError(f"The form has no submit button whose name, value or text is {wanted!r}.")

    def _given(self, name: str, value: Any) -> list[str | _File]:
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
            return [each for inner in value for each in self._given(name, inner)]
        return [str(value)]

    def _entries(self, pressed: turbohtml.Element | None) -> list[_Entry]:
        # Of radio buttons that the markup checks, the last in each group stays so.
        radios = {c.attr("name"): c for c in self._controls if _type(c) == "radio" and _has(c, "checked")}
        entries: list[_Entry] = []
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
                entries.append((name, self._encoding.upper()))
            elif kind in ("hidden", "submit"):
                label = "Submit" if kind == "submit" and control.tag == "input" else ""
                entries.append((name, _value(control, label)))
            else:
                entries.append((name, _NEWLINE.sub("", _value(control, ""))))
        return entries

    def _encode(self, value: str | _File) -> bytes:
        text = value if isinstance(value, str) else value[0]
        return _NEWLINE.sub("\r\n", text).encode(self._encoding, "xmlcharrefreplace")

    def _query(self, entries: list[_Entry]) -> str:
        return urlencode([(self._encode(name), self._encode(value)) for name, value in entries], safe="*")

    def _body(self, entries: list[_Entry], enctype: str) -> tuple[str, bytes]:
        if enctype == "text/plain":
            return enctype, b"".join(b"%s=%s\r\n" % (self._encode(k), self._encode(v)) for k, v in entries)
        if enctype != "multipart/form-data":
            return "application/x-www-form-urlencoded", self._query(entries).encode()
        parts = [self._part(name, value) for name, value in entries]
        # Made from the content, so that the same form is the same request and no value can hold it.
        boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:40]
        line = b"--" + boundary.encode()
        body = b"".join(b"%s\r\n%s\r\n" % (line, part) for part in parts) + line + b"--\r\n"
        return f"{enctype}; boundary={boundary}", body

    def _part(self, name: str, value: str | _File) -> bytes:
        def quoted(text: str) -> bytes:
            return self._encode(text).replace(b"\r", b"%0D").replace(b"\n", b"%0A").replace(b'"', b"%22")

        head = b'Content-Disposition: form-data; name="%s"' % quoted(name)
        if isinstance(value, str):
            return head + b"\r\n\r\n" + self._encode(value)
        media = mimetypes.guess_type(value[0])[0] or "application/octet-stream"
        return (
            head
            + b'; filename="%s"\r\nContent-Type: %s\r\n\r\n' % (quoted(value[0]), media.encode())
            + value[1]
        )


def _owned(form: turbohtml.Element, document: Document) -> list[turbohtml.Element]:
    # A form opened between a table's rows is left empty in the tree, yet owns the controls after it.
    table = form.closest("table") if getattr(form.parent, "tag", "") in _FORM_ROWS else None
    found, latest = [], None
    for element in document.tree.iter_elements(("form", *_CONTROLS)):
        if element.tag == "form":
            latest = element
        elif (named := element.attr("form")) is not None:
            if named and named == form.attr("id"):
                found.append(element)
        elif element.closest("form") == form or (
            latest == form and table is not None and table in element.ancestors
        ):
            found.append(element)
    return found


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
