"""Ids as the text that the engine knows them by, and back."""

from __future__ import annotations

import re
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

_HEX = re.compile("([0-9a-f]{2})+")


def text(value: Any) -> str:
    """As the engine spells this value of a column."""
    if isinstance(value, bytes):
        return value.decode() if _is_text(value) else value.hex()
    is_fraction = isinstance(value, Real | Decimal) and not isinstance(value, Integral)
    if is_fraction and re.fullmatch(r"[-+.\deE]+", str(value)):
        digits = f"{Decimal(str(value)):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(value)


def texts(ids: Any) -> list[str]:
    """The same for an Arrow column without nulls."""
    import pyarrow as pa

    if pa.types.is_floating(ids.type):
        # NumPy's numbers print no more digits than their own type has.
        return [text(each) for each in ids.to_numpy(zero_copy_only=False)]
    if pa.types.is_decimal(ids.type) or _is_binary(ids.type):
        return [text(each) for each in ids.to_pylist()]
    return list(ids.cast(pa.large_string()).to_pylist())


def _is_text(value: bytes) -> bool:
    return b"\0" not in value and value.decode(errors="replace").encode() == value


def _is_binary(kind: Any) -> bool:
    import pyarrow as pa

    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    is_fixed = pa.types.is_fixed_size_binary(plain) and not pa.types.is_decimal(plain)
    return is_fixed or plain in (pa.binary(), pa.large_binary(), pa.binary_view())


class Binary(NamedTuple):
    """The type of binary ids of which some are no text, so that the engine spells those in hex."""

    kind: Any
    # The ids that are text, and only look like hex.
    lookalikes: frozenset[str]

    def to_bytes(self, spelt: str) -> bytes:
        is_hex = _HEX.fullmatch(spelt) and spelt not in self.lookalikes
        return bytes.fromhex(spelt) if is_hex else spelt.encode()


def type_of(*columns: Any) -> Any:
    """What `restored` needs to know of these ids: the first column's Arrow type, or a `Binary`."""
    import pyarrow as pa

    kind = columns[0].type
    if not _is_binary(kind):
        return kind
    binary = (each.cast(pa.large_binary()) for each in columns if _is_binary(each.type))
    ids = [value for each in binary for value in each.unique().drop_null().to_pylist()]
    readable = [value.decode() for value in ids if _is_text(value)]
    if len(readable) == len(ids):
        return kind
    return Binary(kind, frozenset(filter(_HEX.fullmatch, readable)))


def restored(spelt: Any, kind: Any) -> Any:
    """The ids in this type. They stay text if one does not fit, such as a guest's."""
    import pyarrow as pa

    values = spelt
    if isinstance(kind, Binary):
        values = pa.array([each and kind.to_bytes(each) for each in spelt.to_pylist()], pa.binary())
        kind = kind.kind
    if pa.types.is_dictionary(kind):
        is_view = pa.types.is_string_view(kind.value_type)
        return (values if is_view else restored(values, kind.value_type)).dictionary_encode()
    try:
        if kind == pa.uuid():
            from uuid import UUID

            return pa.array([each and UUID(each).bytes for each in spelt.to_pylist()], kind)
        ids = values.cast(kind)
    except (pa.ArrowException, ValueError):
        return spelt
    return ids if _are_same(ids, spelt) else spelt


def _are_same(ids: Any, spelt: Any) -> bool:
    """007 is another id than 7, and a float has no room for the last digits of 2**60 + 1."""
    import pyarrow as pa

    kind = ids.type
    is_fraction = pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    is_number = is_fraction or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if not is_number or ids.cast(spelt.type).equals(spelt):
        return True
    # Arrow may have written an exponent or further zeros.
    distinct = spelt.unique().drop_null()
    return bool(is_fraction and texts(distinct.cast(kind)) == distinct.to_pylist())
