"""Disguises for secrets, in what a later run must still be able to read.

Stars would break the JSON around a number, or a login that looks for its token with `[0-9a-f]{32}`. So a
disguise has the length and the alphabet of its secret.
"""

from __future__ import annotations

import hashlib
import re
import string
from collections.abc import Mapping
from typing import TypeAlias

# Secrets, each with its disguise. The longest come first, since one may hold another.
Disguises: TypeAlias = Mapping[bytes, bytes]

_ALPHABETS = (
    (re.compile(rb"[0-9]+"), b"1234567890"),
    (re.compile(rb"[0-9a-f-]+"), b"abcdef0123456789"),
    (re.compile(rb"[0-9A-F-]+"), b"ABCDEF0123456789"),
)
_ANY = ("x" + string.ascii_lowercase + string.digits).encode()
_SEPARATORS = b"-._"
# A disguise starts with this many times the first letter of its alphabet.
_MARK_LENGTH = 6
_DISGUISE = re.compile(rb"[-._]*([1aAx])(?:[-._]*\1){%d}" % (_MARK_LENGTH - 1))
_WHOLE_VALUE = re.compile(r"[\w.-]+", re.A)
_TOO_LONG_TO_GUESS = 16


def disguise_for(secret: bytes, *, is_password: bool = False) -> bytes:
    """Different tokens get different disguises. That of a password or a short value shows only its length."""
    if is_password:
        return (b"1" if secret.isdigit() else b"x") * len(secret)
    if is_disguise(secret):
        return secret
    alphabet = next((letters for pattern, letters in _ALPHABETS if pattern.fullmatch(secret)), _ANY)
    if len(secret) < _TOO_LONG_TO_GUESS:
        return alphabet[:1] * len(secret)
    noise = iter(bytes(_MARK_LENGTH) + hashlib.shake_128(secret).digest(len(secret)))
    return bytes(byte if byte in _SEPARATORS else alphabet[next(noise) % len(alphabet)] for byte in secret)


def is_disguise(value: bytes) -> bool:
    return _DISGUISE.match(value) is not None


def disguises_in(text: str) -> list[str]:
    """Those that stand alone in a text, as the value of a parameter or a cookie does."""
    return [value for value in _WHOLE_VALUE.findall(text) if is_disguise(value.encode())]


def longest_first(disguises: Disguises) -> Disguises:
    return dict(sorted(disguises.items(), key=lambda pair: -len(pair[0])))


def disguised(data: bytes, disguises: Disguises) -> bytes:
    for secret, replacement in disguises.items():
        data = data.replace(secret, replacement)
    return data


def disguised_text(text: str, disguises: Disguises) -> str:
    for secret, replacement in disguises.items():
        text = text.replace(secret.decode(errors="replace"), replacement.decode())
    return text
