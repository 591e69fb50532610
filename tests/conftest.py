import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# Seeded, and without deadlines: a kernel compiles during its first example.
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("CF4CF_SHARED", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session", autouse=True)
def heeded_signals():
    """Under nohup or in a shell's background these are ignored, and commands would inherit that."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def mirror():
    """A folder with the catalogue's real datasets."""
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs the real datasets; point CF4CF_SHARED at a folder with datasets/ and reference/")
    return SHARED / "datasets"


@pytest.fixture(scope="session")
def reference(mirror):
    """A folder with MyMediaLite's scores."""
    return mirror.parent / "reference"
