"""Getting a published file: from a mirror, from the data folder, or over the network."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

from cf4cf_cli.errors import InputError
from cf4cf_cli.files import drafting

ATTEMPTS = 3
PAUSE_SECONDS = 1.0  # before the second attempt; it then doubles
STALL_SECONDS = 30.0


class Unavailable(InputError):
    """A file that cannot be had now. With `skip_unavailable`, a study goes on without it."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    urls: tuple[str, ...] = ()  # tried in turn
    sha256: str | None = None  # None where the publisher changes the file, or no checksum is known
    instructions: str | None = None  # how to get the file by hand


def locate(file: RemoteFile, folder_name: str, data_dir: Path, mirror: Path | None) -> Path:
    """Where the file is, or else where it belongs. Nothing is read or verified."""
    for name in (folder_name, file.name):
        if Path(name).name != name or name in ("", ".."):
            raise InputError(f"'{name}' cannot name a file in the data folder")
    if mirror and (mirrored := Path(mirror, folder_name, file.name)).is_file():
        return mirrored
    return Path(data_dir, folder_name, file.name)


def obtain(
    file: RemoteFile, folder_name: str, data_dir: Path, mirror: Path | None = None, progress: bool = False
) -> Path:
    """The path of the verified file. With a mirror, the network is never used."""
    path = locate(file, folder_name, data_dir, mirror)
    if path.is_file():
        if _is_intact(path, file):
            return path
        # It may be a user's only copy of another edition, so it is not overwritten.
        raise Unavailable(
            f"{path} is not the published file, whose SHA-256 is {file.sha256}; "
            "delete or replace it, or read it as your own dataset with 'path'"
        )
    if not file.urls:
        reason = "must be fetched by hand"
    elif mirror:
        reason = f"is not in the mirror {mirror}, and with a mirror nothing is downloaded"
    elif failure := _download(file, path, progress):
        reason = f"could not be downloaded ({failure})"
    else:
        return path
    instructions = file.instructions or f"Get it from {' or '.join(file.urls)}"
    raise Unavailable(f"{folder_name}: {file.name} {reason}. {instructions}, and save it as {path}")


def _is_intact(path: Path, file: RemoteFile) -> bool:
    if file.sha256 is None:
        return True
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256


def _download(file: RemoteFile, path: Path, progress: bool) -> str | None:
    """Try every URL, several times over. The result is the last failure, or None once the file is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    failure = None
    with drafting(path, path.parent) as draft:
        for attempt in range(ATTEMPTS):
            time.sleep(attempt and PAUSE_SECONDS * 2 ** (attempt - 1))
            for url in file.urls:
                if not (failure := _try_url(url, file, draft, progress)):
                    draft.replace(path)
                    return None
    return failure


def _try_url(url: str, file: RemoteFile, draft: Path, progress: bool) -> str | None:
    """Download to `draft`, and say what is wrong with the result, if anything is."""
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(progressbar=progress, timeout=STALL_SECONDS, chunk_size=2**16)
    try:
        downloader(url, str(draft), None)
    except requests.HTTPError as error:
        return str(error)
    except (requests.RequestException, ValueError) as error:
        return f"the connection failed, stalled or was cut: {type(error).__name__}"
    with draft.open("rb") as content:
        start = content.read(1024).lstrip().lower()
    if not start or start.startswith((b"<!doctype", b"<html")):
        return "the server sent a web page, or nothing, in place of the file"
    return None if _is_intact(draft, file) else "its SHA-256 is not the published one"
