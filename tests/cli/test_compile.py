"""`bnscore compile`."""

import importlib
from pathlib import Path

import pytest

import bnscore
from bnscore.core.jit import Kernel

PACKAGE = Path(bnscore.__file__).parent


def all_kernels():
    for path in PACKAGE.rglob("*.py"):
        if "\n@kernel\n" in path.read_text("utf-8"):
            name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            values = vars(importlib.import_module(name)).values()
            yield from (value for value in values if isinstance(value, Kernel))


def test_it_reaches_every_kernel(run, monkeypatch):
    compiled = {kernel: kernel.compiled for kernel in all_kernels()}
    if not all(kernel.is_compiled for kernel in compiled):
        pytest.skip("this is slow until `bnscore compile` has filled the cache")
    reached = set()

    def spy(kernel):
        reached.add(kernel)
        return compiled[kernel]

    monkeypatch.setattr(Kernel, "compiled", property(spy))
    assert run("compile").stdout == "Everything is compiled.\n"
    assert reached == set(compiled)
