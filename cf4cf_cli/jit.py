"""The one way in which kernels are compiled and cached.

numba's own cache misses an edit to any file but the kernel's, raises when it is full or damaged, and numbers
its files in an index that two processes can get wrong between them. Here each compiled kernel has a file to
itself, with a checksum, and any fault costs only a recompile.
"""

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from numbers import Number
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

import numba
from numba import extending
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from cf4cf_cli.hashing import digest

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    # A worker's heartbeat and watchdog threads must keep running during a long fit.
    "nogil": True,
    "no_cfunc_wrapper": True,  # no kernel is passed as a value
}

_versions: dict[str, str] = {}  # of the modules that have kernels, as they were when imported
_may_compile = ContextVar("may_compile", default=True)


class Variant(NamedTuple):
    """A kernel for some types of arguments."""

    name: str  # module:function
    signature: tuple[Any, ...]

    def compile(self) -> None:
        resolve_name(self.name).compile(self.signature)


class _NotCached(BaseException):
    """Not an `Exception`, so that nothing takes it for an algorithm's failure."""


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code where a folder allows it.

    Have the caller make any arrays: each numpy function in a kernel adds tenths of a second to its compiling.
    """
    compile_with: Any = numba.njit
    compiled = compile_with(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # neither the install nor the home folder is writable
        compiled._cache = _Cache(function, _version(function.__module__))
    return compiled


def helper(function: Function) -> Function:
    """A function that only kernels call. It has no entry from Python, which would be slow to compile."""
    return extending.register_jitable(**_OPTIONS, forceinline=True)(function)


def first_uncompiled(work: Callable[[], object]) -> Variant | None:
    """Do `work` up to the first kernel that it would have to compile, if there is one."""
    token = _may_compile.set(False)
    try:
        work()
    except _NotCached as stop:
        return stop.args[0]
    finally:
        _may_compile.reset(token)
    return None


def _version(name: str) -> str:
    """A digest of a module's source and of all that it imports from its package, such as other kernels."""
    if name not in _versions:
        module, package = sys.modules[name], name.partition(".")[0]
        values = [value for key, value in vars(module).items() if not key.startswith("__")]
        homes = {it.__name__ if inspect.ismodule(it) else str(getattr(it, "__module__", "")) for it in values}
        used = sorted(home for home in homes | {name} if home.partition(".")[0] == package)
        sources = [_versions.get(home) or _source(home) for home in (__name__, *used)]
        constants = [value for value in values if isinstance(value, Number | str | tuple)]
        _versions[name] = digest(numba.__version__, sources, constants)
    return _versions[name]


def _source(name: str) -> str:
    return hashlib.sha256(Path(str(sys.modules[name].__file__)).read_bytes()).hexdigest()


class _Cache(FunctionCache):
    """numba still chooses the folder, and turns machine code into objects and back."""

    def __init__(self, function: Callable[..., Any], version: str) -> None:
        super().__init__(function)
        self._cache_file: Any = _Files(Path(self.cache_path, self._impl.filename_base), version)
        self._kernel_name = f"{function.__module__}:{function.__qualname__}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            # numba would first load all of its compiler, which takes longer than many a fit.
            rtsys.initialize(target_context)
            if loaded := self._load_overload(sig, target_context):
                return loaded
        if not _may_compile.get():
            raise _NotCached(Variant(self._kernel_name, sig))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _Files:
    """A kernel's files, by numba's key: the types of the arguments, the processor and the bytecode."""

    def __init__(self, stem: Path, version: str) -> None:
        self._stem, self._version = stem, version

    def load(self, key: tuple[Any, ...]) -> Any:
        checksum, content = self._path(key).read_bytes().split(b"\n", 1)
        if checksum != self._checksum(content):
            return None
        saved_key, data = pickle.loads(content)
        return data if saved_key == key else None

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        content, path = dumps((key, data)), self._path(key)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")  # other machines may be writing here too
        try:
            partial.write_bytes(self._checksum(content) + b"\n" + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        return Path(f"{self._stem}.{digest(key[:2])}.nbc")

    def _checksum(self, content: bytes) -> bytes:
        """It covers the version too, so that a stale file is not even unpickled."""
        return hashlib.sha256(self._version.encode() + content).hexdigest().encode()
