"""The one way in which a command writes a file that the user names.

lists = Output(path, LISTS, inputs=files, force=force)
check_outputs(lists)  # before the work, so that a refusal costs no time
...
with lists.writing() as draft:
    draft.write_text(...)
"""

import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TextIO

from cf4cf_cli.errors import InputError
from cf4cf_cli.files import drafting, files_in

STDOUT = Path("-")
_HEAD_BYTES = 2**16


class Kind(NamedTuple):
    """A kind of output. A file that `recognise` accepts is an earlier one, which a new one may replace."""

    name: str  # it completes "the file is not ..."
    recognise: Callable[[Path], bool]
    private: bool = False  # whether only its owner may read a new file


def head(path: Path) -> bytes:
    """Return the start of a file, which is all that most recognisers need."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def table_starting_with(*columns: str) -> Callable[[Path], bool]:
    """Return a recogniser of CSV, TSV and Parquet tables whose first columns are these."""

    def recognise(path: Path) -> bool:
        start = head(path)
        if start.startswith(b"PAR1"):
            from pyarrow import parquet

            names = parquet.read_schema(path).names
        else:
            header = start.splitlines()[0].decode("utf-8-sig", "replace")
            names = [name.strip('"') for name in re.split("[,\t]", header)]
        return tuple(names[: len(columns)]) == columns

    return recognise


def _is_advice_page(path: Path) -> bool:
    start = head(path)
    return start.startswith(b"<!DOCTYPE html>") and b'<p class="kicker">cf4cf advice</p>' in start


LISTS = Kind("a file of lists from cf4cf", table_starting_with("user", "item", "rank", "score"))
ADVICE_PAGE = Kind("a page of advice from cf4cf", _is_advice_page)
# A config is written to be edited, so an earlier one is the user's own work.
CONFIG = Kind("empty", lambda _: False)


@dataclass(frozen=True)
class Output:
    """A file to write. `inputs` are the files and folders that the command reads, and `-` is stdout."""

    path: Path
    kind: Kind
    inputs: Sequence[Path] = ()
    force: bool = False
    make_folder: bool = False

    @property
    def is_stdout(self) -> bool:
        return self._standard_stream() is sys.stdout

    @property
    def is_stream(self) -> bool:
        """Whether it is a pipe, a character device, or wherever stdout or stderr was sent."""
        return bool(self._standard_stream()) or self.path.is_fifo() or self.path.is_char_device()

    @property
    def target(self) -> Path:
        """The path once every link is followed."""
        return Path(os.path.realpath(self.path))

    def check(self) -> None:
        """Raise an InputError unless the file can be written, and nothing of the user's would be lost."""
        if self.path == STDOUT:
            return
        for source in self.inputs:
            if self._is_part_of(source):
                where = (
                    f"is in {source}, a folder" if source.is_dir() else "would be overwritten, and is a file"
                )
                raise InputError(f"{self.path} {where} that this command reads; write somewhere else")
        if obstacle := self._obstacle():
            raise InputError(f"{self.path} cannot be written, as {obstacle}")
        if not (self.is_stream or self.force or self._is_replaceable()):
            raise InputError(
                f"{self.path} exists, and is not {self.kind.name}; "
                "write to another file, or replace it with --force"
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path to write to, whose content becomes the output if the block ends well.

        A file is replaced in one step, and keeps its mode and owner. A link to it stays a link.
        """
        self.check()
        is_stream, target = self.is_stream, self.target
        if self.make_folder and not is_stream:
            target.parent.mkdir(parents=True, exist_ok=True)
        with drafting(self.path, None if is_stream else target.parent) as draft:
            yield draft
            if is_stream:
                self._send(draft)
            else:
                self._replace(target, draft)

    def _standard_stream(self) -> TextIO | None:
        if self.path == STDOUT:
            return sys.stdout
        for descriptor, stream in (1, sys.stdout), (2, sys.stderr):
            with suppress(OSError):
                if os.path.samestat(self.path.stat(), os.fstat(descriptor)):
                    return stream
        return None

    def _is_part_of(self, source: Path) -> bool:
        if source.is_dir() and self.target.is_relative_to(os.path.realpath(source)):
            return True
        return self.path.is_file() and any(map(self.path.samefile, files_in(source)))

    def _obstacle(self) -> str | None:
        """Say why not even --force can write it, and what to do."""
        if self.is_stream:
            return None
        target = self.target
        if target.is_symlink():
            return "its links form a loop; choose another file"
        if target.exists():
            if not target.is_file():
                return "it is neither a file, a pipe nor a character device; name a file"
            # The system lets root write anything, but a mode that lets nobody write is meant for root too.
            if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
                return "it is read-only; choose another file, or make it writable"
        folder = next(it for it in target.parents if it.exists()) if self.make_folder else target.parent
        if not folder.is_dir():
            named = folder if self.path.is_symlink() else self.path.parent
            return f"there is no folder {named}; make it first"
        if not os.access(folder, os.W_OK | os.X_OK):
            return "its folder is read-only; choose another"
        return None

    def _is_replaceable(self) -> bool:
        if not self.path.exists() or not self.path.stat().st_size:  # as `mktemp` and `touch` leave it
            return True
        try:
            return self.kind.recognise(self.path)
        except (OSError, ValueError):
            return False

    def _send(self, draft: Path) -> None:
        with draft.open("rb") as content:
            if stream := self._standard_stream():  # opening it again would lose its place in a file
                stream.flush()
                shutil.copyfileobj(content, stream.buffer)
                stream.buffer.flush()
            else:
                with self.path.open("wb") as device:
                    shutil.copyfileobj(content, device)

    def _replace(self, target: Path, draft: Path) -> None:
        with draft.open("r+b") as content:
            os.fsync(content.fileno())  # some file systems report a full disk only now
        if target.exists():
            old = target.stat()
            for owner in (old.st_uid, -1) if hasattr(os, "chown") else ():
                with suppress(OSError):  # only root may give a file away; others may keep its group
                    os.chown(draft, owner, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        elif self.kind.private:
            draft.chmod(0o600)
        draft.replace(target)


def table_output(path: Path, kind: Kind, inputs: Sequence[Path], force: bool) -> Output:
    """An output whose format follows from its name."""
    output = Output(path, kind, inputs, force)
    if not output.is_stream and path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"{path} names no format that cf4cf writes; end it in .csv, .tsv or .parquet")
    return output


def check_outputs(*outputs: Output | None) -> None:
    """Check all the outputs of a command, and that no two are one file. None stands for an unused option."""
    targets = set()
    for output in filter(None, outputs):
        output.check()
        if output.target in targets and not output.is_stream:
            raise InputError(f"{output.path} is named for two outputs; give each a file of its own")
        targets.add(output.target)
