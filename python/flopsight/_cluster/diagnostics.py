"""Writes saved OpStats (protobuf/saved_op_stats.proto) that hold only warnings and notes.

Merged into a result, they reach every report that is ever made from it.
"""

from collections.abc import Iterable
from typing import NamedTuple


class Diagnostic(NamedTuple):
    is_note: bool
    code: str
    message: str


def _varint(value: int) -> bytes:
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7) if value > 0x7F else bytes([value])


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _fingerprint(content: bytes) -> int:
    """As utils/fingerprint.h: FNV-1a over the bytes, then their number."""
    value = 0xCBF29CE484222325
    for byte in content + len(content).to_bytes(8, "little"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def as_op_stats(diagnostics: Iterable[Diagnostic]) -> bytes:
    stats = b"".join(
        _field(4, _field(1, int(is_note)) + _field(2, code.encode()) + _field(3, message.encode(errors="replace")))
        for is_note, code, message in diagnostics
    )
    body = _field(15, b"flopsight OpStats") + _field(1, 1) + _field(2, stats)
    return body + _varint(3 << 3 | 1) + _fingerprint(body).to_bytes(8, "little")
