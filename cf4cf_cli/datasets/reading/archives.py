"""Taking one file out of zip, tar, gzip, bzip2 and xz wrappers. A file's first bytes tell its kind."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cf4cf_cli.datasets.reading.options import option
from cf4cf_cli.datasets.reading.table import excerpt
from cf4cf_cli.errors import InputError, suggest

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_NESTING = 4

_DECOMPRESSORS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d(1AY|\x17rE)": bz2, rb"\xfd7zXZ": lzma}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NOT_DATA = re.compile(r"(?i)(^|/)(\.[^./]|__MACOSX|_SUCCESS|read_?me|licen[cs]e)|\.(md|html?|pdf)$")
# zipfile raises RuntimeError for a password or an unknown compression method.
_BAD_ARCHIVE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error)
DAMAGE = (*_BAD_ARCHIVE, EOFError, OSError, RuntimeError, ValueError)


def unpack(path: Path, member: str | None, scratch: Path) -> tuple[Path, list[str]]:
    """The plain file inside `path`, and the members that led to it.

    Members are copied to numbered files in `scratch`, so no name in an archive ever becomes a path.
    """
    trail: list[str] = []
    for depth in range(MAX_NESTING + 1):
        try:
            with ExitStack() as stack:
                content, name = _inner_file(path, member, stack)
                if content is None:
                    return path, trail
                with content, (path := scratch / f"unpacked-{depth}").open("wb") as copy:
                    while block := content.read(2**22):
                        refuse_oversize(copy.tell() + len(block))
                        copy.write(block)
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"cannot be unpacked ({error}); copy it afresh, or unpack it yourself") from None
        if name:
            trail.append(name)
            member = member.removeprefix(f"{name}/") if member and member.startswith(f"{name}/") else None
    raise InputError(f"holds archives more than {MAX_NESTING} deep; unpack it yourself")


def refuse_oversize(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB; unpack it yourself")


def _inner_file(path: Path, member: str | None, stack: ExitStack) -> tuple[IO[bytes] | None, str | None]:
    """The content and the member's name; a plain file has neither, and a compressed one has no member."""
    start = stack.enter_context(path.open("rb")).read(512)
    for mark, module in _DECOMPRESSORS.items():
        if re.match(mark, start):
            return module.open(path), None
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        archive = stack.enter_context(zipfile.ZipFile(path))
        sizes = {info.filename: info.file_size for info in archive.infolist() if not info.is_dir()}
        is_npz = {PurePosixPath(name).suffix for name in sizes} == {".npy"}
        name = None if is_npz or _WORKBOOK_PARTS & set(sizes) else _choose(list(sizes), member)
        refuse_oversize(sizes[name] if name else sum(sizes.values()))
        return archive.open(name) if name else None, name
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start:
        tar = stack.enter_context(tarfile.TarFile(path))
        return tar.extractfile(name := _choose([info.name for info in tar if info.isfile()], member)), name
    return None, None


def _choose(names: list[str], member: str | None) -> str:
    if member:
        found = [name for name in names if f"{member}/".startswith(f"{name}/")]
        found = found or [name for name in names if PurePosixPath(name).name == member]
        if len(found) != 1:
            raise InputError(f"has no single member '{member}'; {suggest(member, names[:100])}")
        return found[0]
    names = [name for name in names if not _NOT_DATA.search(name)]
    if not names:
        raise InputError("is an archive without a data file")
    if sum(bool(re.search(r"(^|/)part-\d", name)) for name in names) > 1:
        raise InputError("holds one table in several parts; unpack it, and name its folder or all its files")
    found = names if len(names) == 1 else [n for n in names if "rating" in PurePosixPath(n).name.lower()]
    if len(found) != 1:
        choices = ", ".join(map(excerpt, names[:30]))
        raise InputError(f"holds several files; set {option('member')} to one of {choices}")
    return found[0]
