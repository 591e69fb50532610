"""The layout of a model's file: JSON and plain arrays, under one checksum.

    MAGIC, the format's version, the length of the JSON, the length of the file
    the JSON: `about`, `content`, and in `arrays` the type, shape and order of each array
    the arrays, each from a multiple of 64 bytes
    the CRC-32 of all the above

Numbers are little-endian.
"""

import json
import math
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import Kind, head

MAGIC = b"\x89cf4cf model"
VERSION = 1
ARRAY_TYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")
_START, _END = struct.Struct("<12sIQQ"), struct.Struct("<I")
_ALIGNMENT = 64
_REMEDY = "copy it again, or fit it again"


class Stored(NamedTuple):
    about: dict[str, Any]  # the settings, the reading and the advice
    content: Any  # the fitted model, in which an array is its place in `arrays`
    arrays: list[np.ndarray]


def is_model(path: Path) -> bool:
    return head(path).startswith(MAGIC)


MODEL = Kind("a model from cf4cf", is_model, private=True)


def write(path: Path, stored: Stored) -> None:
    # An array keeps its order in memory, since that decides how a product with it is rounded.
    orders: list[Any] = ["F" if np.isfortran(array) else "C" for array in stored.arrays]
    layout = [[it.dtype.str, it.shape, order] for it, order in zip(stored.arrays, orders, strict=True)]
    text = json.dumps({"about": stored.about, "content": stored.content, "arrays": layout}).encode()
    parts: list[Any] = [text]
    length = _START.size + len(text)
    for array, order in zip(stored.arrays, orders, strict=True):
        parts += [bytes(-length % _ALIGNMENT), array.ravel(order).view(np.uint8)]
        length += -length % _ALIGNMENT + array.nbytes
    checksum = 0
    with path.open("wb") as file:
        for part in (_START.pack(MAGIC, VERSION, len(text), length + _END.size), *parts):
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(_END.pack(checksum))


def read(path: Path) -> Stored:
    """The arrays are views of one buffer. It is not mapped, so a later change to the file cannot reach it."""
    if not path.is_file():
        raise InputError(
            f"there is no file {path}; make a model with `cf4cf fit FILE --use NAME --save {path}`"
        )
    start, size = head(path)[: _START.size], path.stat().st_size
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        raise InputError(f"{path} is not a model; `cf4cf fit` and `cf4cf recommend --save` write one")
    _, version, text_length, length = _START.unpack(start.ljust(_START.size, b"\xff"))
    if version > VERSION and len(start) == _START.size:
        raise InputError(
            f"{path} is in format {version}, and this cf4cf reads up to format {VERSION}; "
            "upgrade cf4cf, or fit the model again"
        )
    if size < length:
        raise InputError(f"{path} is cut short, at {size:,} bytes; {_REMEDY}")
    buffer = np.fromfile(path, np.uint8)
    if len(buffer) != length or _END.pack(zlib.crc32(buffer[: -_END.size].data)) != bytes(
        buffer[-_END.size :]
    ):
        raise InputError(f"{path} has been altered or damaged, as its checksum is wrong; {_REMEDY}")
    with refusing_faults(path):
        place = _START.size + text_length
        header, arrays = json.loads(bytes(buffer[_START.size : place])), []
        for kind, shape, order in header["arrays"]:
            if kind not in ARRAY_TYPES or min(shape, default=0) < 0:
                raise ValueError(f"an array has the type {kind} and the shape {shape}")
            place += -place % _ALIGNMENT
            end = place + math.prod(shape) * np.dtype(kind).itemsize
            arrays.append(buffer[place:end].view(kind).reshape(shape, order=order))
            place = end
        return Stored(dict(header["about"]), header["content"], arrays)


@contextmanager
def refusing_faults(path: Path) -> Iterator[None]:
    """Refuse a file whose checksum is right, but whose content is not what `write` was given."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is not a sound model ({error}); {_REMEDY}") from None


def require_allowed(module: str, allowed: Collection[str], path: Path) -> None:
    if module not in allowed:
        raise InputError(
            f"{path} needs a class from the module {module!r}, and importing that runs its code; "
            f"if you trust it, add --allow-import {module} (in Python, allow_import=[{module!r}])"
        )
