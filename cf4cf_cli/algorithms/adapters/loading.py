"""Importing a user's class from a reference such as `my_module:MyModel`."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from cf4cf_cli.algorithms.adapters import sources
from cf4cf_cli.errors import InputError, suggest
from cf4cf_cli.hashing import digest


@dataclass(frozen=True)
class Loaded:
    value: type
    files: list[Path]
    source: str  # the digest of `files` when they were imported


_loaded: dict[tuple[str, Path | None], Loaded] = {}
_asked_for: set[Path] = set()  # the files of the classes that were asked for, for `tracing`
_folders: list[Path] = []  # the config's folder that is on `sys.path`, if any


def load_class(reference: str, folder: Path | None) -> Loaded:
    """The class as its files now stand: an edited module is imported afresh."""
    key = reference, folder
    if sources.is_any_edited():
        _forget_imports()
    if key not in _loaded or _loaded[key].source != _digest(_loaded[key].files):
        _loaded[key] = _load(reference, folder)
    _asked_for.update(_loaded[key].files)
    return _loaded[key]


@contextmanager
def tracing(folder: Path) -> Iterator[list[sources.Source]]:
    """Once the block ends, the list holds the files that its users' classes ran besides `Loaded.files`."""
    found: list[sources.Source] = []
    _asked_for.clear()
    yield found
    if _asked_for:
        found += sources.sources_that_ran(_asked_for, folder)


def failure(error: BaseException, files: list[Path]) -> str:
    """An error in a line, with the last place in `files` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in files]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _load(reference: str, folder: Path | None) -> Loaded:
    module_name, _, attribute = reference.partition(":")
    names = [*module_name.split("."), *attribute.split(".")]
    if module_name.endswith(".py") or not all(name.isidentifier() for name in names):
        raise InputError(
            f"'{reference}' names no class; for MyModel in my_module.py, write 'my_module:MyModel'"
        )
    module = _import(module_name, folder)
    try:
        value = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        classes = [name for name, each in vars(module).items() if isinstance(each, type)]
        hint = suggest(attribute, classes) if classes else "it defines none"
        raise InputError(f"the module {module_name} has no class '{attribute}'; {hint}") from None
    if not isinstance(value, type):
        raise InputError(f"'{reference}' is not a class; name a class that has a method fit(train, seed)")
    home = sys.modules.get(value.__module__, module)
    files = list(dict.fromkeys(sources.source_files(module) + sources.source_files(home)))
    if not files:
        raise InputError(
            f"'{reference}' has no source file, so an edit would go unnoticed; save it in a module"
        )
    return Loaded(value, files, _digest(files))


def _import(name: str, folder: Path | None) -> ModuleType:
    importlib.invalidate_caches()
    top = name.partition(".")[0]
    local = PathFinder.find_spec(top, [str(folder)]) if folder else None
    if folder and folder not in _folders:
        _forget_imports()
    if local and local.origin and top in sys.modules and _file_of(sys.modules[top]) != Path(local.origin):
        raise InputError(f"{local.origin} has the name of another module that is in use; rename it")
    try:
        with _searched_first(folder), redirect_stdout(sys.stderr):
            return sources.import_watched(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            where = f"in {folder} or " if folder else ""
            raise InputError(
                f"there is no module '{name}' {where}among the installed packages; "
                f"put {name.replace('.', '/')}.py beside the config, or install it"
            ) from None
        frames = traceback.extract_tb(error.__traceback__)
        in_modules = [Path(frame.filename) for frame in frames if frame.name == "<module>"]
        raise InputError(f"importing '{name}' failed: {failure(error, in_modules[:1])}") from None


def _forget_imports() -> None:
    """Drop users' modules, which may have been edited, or may share their names with another folder's."""
    sources.forget_modules()
    _loaded.clear()
    while _folders:
        # The last entry is ours: the caller may have one of their own for the same folder.
        entry = str(_folders.pop())
        if entry in sys.path:
            del sys.path[-1 - sys.path[::-1].index(entry)]


@contextmanager
def _searched_first(folder: Path | None) -> Iterator[None]:
    """Afterwards the folder is searched last: it serves imports inside functions, and hides no library."""
    if folder:
        sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        if folder:
            sys.path.remove(str(folder))
            if folder not in _folders:
                _folders.append(folder)
                sys.path.append(str(folder))


def _file_of(module: ModuleType) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file).resolve() if file else None


def _digest(files: list[Path]) -> str:
    return digest([sources.file_digest(file) for file in files])
