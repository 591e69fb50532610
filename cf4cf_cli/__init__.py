"""Choose a collaborative-filtering algorithm, and fit it. `__all__` is the Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cf4cf_cli.advisor.api import compare, recommend
    from cf4cf_cli.serving.api import fit, load, top_n

__all__ = ["__version__", "compare", "fit", "load", "recommend", "top_n"]
__version__ = "2.0.0"

_HOMES = {
    "compare": "advisor",
    "recommend": "advisor",
    "fit": "serving",
    "load": "serving",
    "top_n": "serving",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # Loaded on first use, since every command imports this package and `--help` has to be instant.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}.api"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
