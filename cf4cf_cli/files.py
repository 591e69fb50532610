"""Writing that leaves the old version or the new one, never half of one."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cf4cf_cli.errors import out_of_space
from cf4cf_cli.hashing import digest

FORMAT_VERSION = 1
PARTIAL = ".partial"


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Make a failure to write name `path`, where it would name a draft of it or no file at all."""
    try:
        yield
    except Exception as error:
        cause = out_of_space(error) or error
        if isinstance(cause, OSError) and cause.errno and PARTIAL in str(cause.filename or PARTIAL):
            raise OSError(cause.errno, os.strerror(cause.errno), str(path)) from error
        raise


@contextmanager
def drafting(path: Path, folder: Path | None) -> Iterator[Path]:
    """Yield a temporary place in `folder` for a draft of `path`. With None, it is in the system's folder.

    The draft gets the usual mode, but has a private folder of its own: nobody reads it early, and it
    clashes with no file of the user's and no other writer's draft.
    """
    with naming_errors(path), tempfile.TemporaryDirectory(PARTIAL, ".cf4cf-", folder) as private:
        yield Path(private, path.name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which becomes `path` if the block ends well.

    This is for cf4cf's own folders. A file that the user names goes through `outputs.Output`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    remove(partial)
    try:
        with naming_errors(path):
            yield partial
            _move(partial, path)
    finally:
        remove(partial)


def _move(source: Path, target: Path) -> None:
    """Rename `source`, in place of whatever `target` was."""
    old = target.with_name(f".{target.name}.old{PARTIAL}")
    if target.is_dir():  # a folder cannot be replaced in one step, and must not be seen half deleted
        remove(old)
        target.rename(old)
    source.replace(target)
    remove(old)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_in(path: Path) -> list[Path]:
    """The file itself, or all that a folder holds."""
    return [file for file in sorted(path.rglob("*")) or [path] if file.is_file()]


def checksum(path: Path) -> str | None:
    """A digest of the content of a file or a folder, or None if it is missing."""
    if not path.exists():
        return None
    total = hashlib.sha256()
    for file in files_in(path):
        total.update(os.fsencode(file.relative_to(path)) + file.read_bytes())
    return total.hexdigest()


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        stored = {"format": FORMAT_VERSION, "digest": digest(content), "content": content}
        partial.write_text(json.dumps(stored, indent=1))


def read_json(path: Path) -> dict[str, Any] | None:
    """What `write_json` wrote, or None if it is missing, damaged or in another format."""
    try:
        stored = json.loads(path.read_bytes())
        is_sound = stored["format"] == FORMAT_VERSION and stored["digest"] == digest(stored["content"])
        return stored["content"] if is_sound else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
