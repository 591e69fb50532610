"""The source files that a user's class stands on.

Those in the class's own folder or package are found by reading its imports, so they are known before a run
and go into its key. Others may be reached in any way, even during `fit`, so they are noted as Python opens
them, and stored with the run.
"""

import ast
import hashlib
import os
import re
import sys
import sysconfig
import tempfile
import tokenize
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

# Code that imports by a computed name may be handed any module that is loaded already.
_IMPORTS_BY_NAME = re.compile(rb"import_module|__import__|sys\.modules")
_NOT_USERS = (Path(__file__).parents[2], Path(sysconfig.get_path("stdlib")))

_ran: dict[Path, str | None] = {}  # users' files that have run here, with their digests at that time
_opened_by: dict[Path, set[Path]] = {}  # for each file that is watched, those that its code has run


class Source(NamedTuple):
    """A file that ran. Neither of its paths is absolute, so a project can be moved."""

    imported_as: str  # its path from an entry of `sys.path`, if it was found there
    path: str  # from the config's folder
    digest: str | None

    def locate(self, folder: Path) -> Path:
        """The file that would run in its place now."""
        return _search(self.imported_as, folder) or Path(os.path.normpath(folder / self.path))


def file_digest(file: Path) -> str | None:
    return hashlib.sha256(_read(file)).hexdigest() if file.is_file() else None


def import_watched(name: str) -> ModuleType:
    """Import a user's module. From now on, its code runs no cached bytecode and no file unnoticed."""
    _install_hook()
    return import_module(name)


def source_files(module: ModuleType) -> list[Path]:
    """The module's file and those that it imports from the same folder or package, directly or not."""
    if not getattr(module, "__file__", None):
        return []
    first, root = Path(str(module.__file__)), _root(module)
    package = module.__name__.partition(".")[0]
    found, pending = {first: None}, [first]
    while pending:
        for name in _imported_names(pending.pop(), root):
            # Beside an installed package lies every other library.
            is_foreign = name[0] != package and (_is_installed(root) or name[0] == "cf4cf_cli")
            for file in [] if is_foreign else _files_of(name, root):
                if file not in found:
                    found[file] = None
                    pending.append(file)
    for file in found:  # watched even if the caller imported them, or they are installed
        _opened_by.setdefault(_absolute(file), set())
    return list(found)


def sources_that_ran(files: Iterable[Path], folder: Path) -> list[Source]:
    """The users' files that the code in `files` has used so far, directly or not, apart from `files`."""
    modules = _users_modules()
    by_name = {tuple(module.__name__.split(".")): file for file, module in modules.items()}
    first = {_absolute(file) for file in files}
    found, pending = set(first), list(first)
    while pending:
        file = pending.pop()
        used = set(_opened_by.get(file, ()))
        for name in _imported_names(file, _root(modules[file]) if file in modules else file.parent):
            used |= {by_name[name[:end]] for end in range(1, len(name) + 1) if name[:end] in by_name}
        if _IMPORTS_BY_NAME.search(_read(file)):
            used |= _ran.keys()
        new = {it for it in used - found if it.is_file()}
        pending += new
        found |= new
    sources = []
    for file in sorted(found - first):
        imported_as = str(file.relative_to(_absolute(_root(modules[file])))) if file in modules else ""
        imported_as = imported_as if _search(imported_as, folder) == file else ""
        path = os.path.relpath(file, folder) if file.drive == folder.drive else str(file)
        sources.append(Source(imported_as, path, _ran.get(file) or file_digest(file)))
    return sources


def is_any_edited() -> bool:
    """Whether a user's file has changed since it ran in this process."""
    return any(file.is_file() and file_digest(file) != known for file, known in list(_ran.items()))


def forget_modules() -> None:
    """Drop the users' modules that were imported here, so that they run afresh."""
    for name, module in list(sys.modules.items()):
        if (file := _file_of(module)) and _absolute(file) in _ran:
            del sys.modules[name]
    _ran.clear()


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        name, _, flags = arguments
        if str(name).endswith((".py", ".pyc")) and not flags & (os.O_WRONLY | os.O_RDWR):
            _on_reading(_absolute(name), sys._getframe().f_back)
    elif event == "import" and arguments[1]:  # only a compiled extension comes with its file
        _on_reading(_absolute(arguments[1]), sys._getframe().f_back)


def _on_reading(file: Path, frame: FrameType | None) -> None:
    is_cache = False
    with suppress(ValueError):  # it is no cached bytecode
        file, is_cache = Path(source_from_cache(str(file))), True
    if not _is_users(str(file)):
        return
    is_for_a_library = False
    while frame and frame.f_code is not import_watched.__code__:
        if frame.f_code in (_read.__code__, tokenize.open.__code__):  # read to be hashed or shown, not run
            return
        if (caller := _file_running(frame)) in _opened_by:
            break
        is_for_a_library |= _is_installed(caller)
        frame = frame.f_back
    if frame is None or (is_for_a_library and file.is_relative_to(tempfile.gettempdir())):
        return  # it is none of the user's algorithm's doing, or a library has generated it
    if is_cache:  # Python checks bytecode by size and whole seconds; on this error it reads the source
        raise FileNotFoundError(file)
    _ran.setdefault(file, file_digest(file))
    _opened_by.setdefault(file, set())
    _opened_by.get(_file_running(frame), set()).add(file)


def _file_running(frame: FrameType) -> Path:
    name = frame.f_code.co_filename
    return Path(name) if name.startswith("<") else _absolute(name)


def _read(file: Path) -> bytes:
    return file.read_bytes()


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  links stay as they are, since they may be redirected


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


@cache
def _is_users(name: str) -> bool:
    file = _absolute(name)
    return not _is_installed(file) and not any(map(file.is_relative_to, _NOT_USERS))


def _file_of(module: object) -> str | None:
    return vars(module).get("__file__") if isinstance(module, ModuleType) else None


def _users_modules() -> dict[Path, ModuleType]:
    files = ((_file_of(module), module) for module in list(sys.modules.values()))
    return {_absolute(file): module for file, module in files if file and _is_users(file)}


def _root(module: ModuleType) -> Path:
    """The entry of `sys.path` under which a module lies."""
    file = _absolute(str(module.__file__))
    return file.parents[min(module.__name__.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]


def _search(imported_as: str, folder: Path) -> Path | None:
    files = (_absolute(Path(entry, imported_as)) for entry in (str(folder), *sys.path))
    return next((file for file in files if imported_as and file.is_file()), None)


def _imported_names(file: Path, root: Path) -> Iterator[tuple[str, ...]]:
    """Dotted names from `root`, some of which name no module."""
    package = _absolute(file).relative_to(root).parts[:-1]
    for node in _imports(_read(file)):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        else:
            start = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((*start, *module, alias.name) for alias in node.names)


@lru_cache(maxsize=1024)
def _imports(source: bytes) -> list[ast.Import | ast.ImportFrom]:
    try:
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    except (SyntaxError, ValueError):  # a compiled module, or a fault that importing it will report
        return []


def _files_of(name: tuple[str, ...], root: Path) -> Iterator[Path]:
    for length in range(1, len(name) + 1):
        path = root.joinpath(*name[:length])
        yield from (file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file())
