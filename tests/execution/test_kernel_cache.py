"""The cache of compiled kernels, on a small package of its own."""

import importlib
import multiprocessing
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cf4cf_cli import jit
from tests.helpers import with_this_package

FILES = {
    "__init__": "",
    "sizes": "STEP = 1",
    "inner": "from .jit import kernel\nfrom toy.sizes import STEP\n@kernel\ndef step(x): return x + STEP",
    "middle": "from .jit import kernel\nfrom toy.inner import step\n@kernel\ndef relay(x): return step(x)",
    "outer": "from .jit import kernel\nfrom toy.middle import relay\n@kernel\ndef go(x): return 2*relay(x)",
}


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]


def fresh_kernel():
    """As a new process would find it."""
    forget()
    importlib.invalidate_caches()
    return importlib.import_module("toy.outer").go


def call(number=1):
    """The kernel's result, and whether it came from the cache."""
    go = fresh_kernel()
    return go(number), bool(go.stats.cache_hits)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    shutil.copy(jit.__file__, tmp_path / "toy")
    for name, source in FILES.items():
        (tmp_path / f"toy/{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    yield tmp_path / "toy"
    forget()


@pytest.mark.parametrize(
    ("file", "old", "new", "result"),
    [
        ("inner", "x + STEP", "x - STEP", 0),
        ("sizes", "1", "2", 6),
        ("jit", '"nogil": True', '"nogil": False', 4),
    ],
)
def test_an_edit_to_what_a_kernel_stands_on_recompiles_it_once(toy, file, old, new, result):
    assert [call(), call()] == [(4, False), (4, True)]
    (toy / f"{file}.py").write_text((toy / f"{file}.py").read_text().replace(old, new))
    assert [call(), call()] == [(result, False), (result, True)]


@pytest.mark.parametrize(
    "damage",
    [lambda it: b"", lambda it: it[: len(it) // 2], lambda it: it[:500] + bytes(200) + it[700:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_cache_costs_one_recompile(toy, damage):
    call()
    for file in toy.glob("__pycache__/*"):
        file.write_bytes(damage(file.read_bytes()))
    assert [call(), call()] == [(4, False), (4, True)]


def test_a_lacking_kernel_is_named_and_can_be_compiled_ahead(toy):
    go = fresh_kernel()
    first_uncompiled = sys.modules["toy.jit"].first_uncompiled
    variant = first_uncompiled(lambda: go(1))
    assert variant.name == "toy.outer:go" and not list(toy.glob("__pycache__/*"))
    variant.compile()
    assert call() == (4, True)
    assert first_uncompiled(lambda: go(1)) is None


PREPARE = """
import os, sys
from numba.core import event
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.execution.scheduler import JobRunner

class Recorder(event.Listener):
    def on_start(self, it): pass
    def on_end(self, it):
        function = it.data["dispatcher"].py_func
        if function.__name__ in sys.argv:
            with open("compiled", "a") as file:
                print(function.__name__, os.getpid(), file=file)

event.register("numba:compile", Recorder())
with JobRunner(2) as runner:
    runner.prepare(map(Configuration.model_validate, ["BuyAgain", "EASE", "BuyAgain"]))
"""


def test_workers_compile_different_kernels_side_by_side_and_each_once(tmp_path):
    names = ["_add_upper_products", "_count_rivals", "_mirror_upper"]
    environment = with_this_package() | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", PREPARE, *names], cwd=tmp_path, env=environment, check=True)
    compiled = [line.split() for line in (tmp_path / "compiled").read_text().splitlines()]
    assert sorted(name for name, _ in compiled) == names
    assert dict(compiled)["_add_upper_products"] != dict(compiled)["_count_rivals"]


def call_without_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    return call()


def test_a_full_cache_costs_only_the_compile_and_leaves_no_file(toy):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(call_without_room) == (4, False)
    assert not list(toy.glob("__pycache__/*"))


def test_processes_that_save_at_the_same_moment_keep_each_others_kernels(toy):
    context = multiprocessing.get_context("fork")
    together = context.Barrier(2)

    def meet_before_renaming(event, arguments):
        if event == "os.rename" and Path(arguments[1]).name.startswith("outer"):
            together.wait(120)

    def compile_for(number):
        sys.addaudithook(meet_before_renaming)
        call(number)

    processes = [context.Process(target=compile_for, args=(number,)) for number in (1, 0.25)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [call(1), call(0.25)] == [(4, True), (2.5, True)]


def test_the_packages_own_kernels_have_versions_that_follow_an_edit_to_lanes():
    package = Path(jit.__file__).parent
    sources = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts): file.read_text("utf-8")
        for file in package.rglob("*.py")
    }
    modules = sorted(name for name, source in sources.items() if "\n@kernel" in source)
    script = f"""
import importlib, sys
from cf4cf_cli import jit
read = jit._source
jit._source = lambda name: read(name) + sys.argv[1] * name.endswith(".lanes")
for name in {modules}:
    importlib.import_module(name)
    print(jit._versions[name])
"""
    before, after = (
        subprocess.check_output([sys.executable, "-c", script, it]).split() for it in ("", "edit")
    )
    changed = {name for name, old, new in zip(modules, before, after, strict=True) if old != new}
    assert {name for name in modules if ".lanes import" in sources[name]} < changed < set(modules)
