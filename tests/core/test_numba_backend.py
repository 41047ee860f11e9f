"""The cache of compiled kernels: when it is used, and when it is renewed."""

import functools
import subprocess
import sys

import numpy as np
import pytest

import bnscore as bn

from support.output import run_python


def test_the_cache_sees_a_change_in_a_borrowed_helper(tmp_path):
    (tmp_path / "user.py").write_text(
        "from bnscore.core.jit import kernel\nfrom lender import value\n"
        "@kernel\ndef answer():\n    return value()\n"
    )
    for value in ("1", "22"):
        lender = f"from bnscore.core.jit import helper\n@helper\ndef value():\n    return {value}\n"
        (tmp_path / "lender.py").write_text(lender)
        command = [sys.executable, "-c", "import user; print(user.answer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    from numba.core import caching, config

    from bnscore.core.numba_backend import compile_kernel, is_on_disk
    from bnscore.posterior.exact.sum_kernels import sum_over_subsets

    def run_afresh():
        compiled, weights = compile_kernel(sum_over_subsets.interpreted), np.ones(4)
        compiled(weights, np.zeros(4, int))
        assert weights.tolist() == [1, 2, 2, 4]
        return bool(compiled.stats.cache_hits)

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert not is_on_disk(compile_kernel(sum_over_subsets.interpreted))
    assert not run_afresh()
    assert is_on_disk(compile_kernel(sum_over_subsets.interpreted))
    for ending in ("nbi", "nbc"):
        for path in tmp_path.rglob(f"*.{ending}"):
            path.write_bytes(path.read_bytes()[:40])
        assert not run_afresh() and run_afresh()

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "other"))
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    assert not run_afresh()


def test_another_process_compiles_nothing_and_finds_the_same_graph():
    search = "learn_graph(load_dataset('alarm'), score='bic', effort=0.1)"
    code = f"from bnscore import *; print({search}.graph)"
    expected = bn.learn_graph(bn.load_dataset("alarm"), score="bic", effort=0.1).graph
    for seed in "12":
        printed = run_python(code, PYTHONHASHSEED=seed)
        assert (printed.stdout, printed.stderr) == (f"{expected}\n", "")


@pytest.mark.parametrize(
    "moved",
    [
        "codegen.JITCodeLibrary",
        "caching.FunctionCache",
        "caching.Cache._index_key",
        "cpu.CPUTargetOptions",
    ],
)
def test_a_private_name_that_moves_leaves_the_plain_way(moved, monkeypatch):
    from bnscore.core import numba_backend
    from bnscore.posterior.exact.sum_kernels import sum_over_subsets

    for name in ("_internals", "_warn_of_version", "_compiled_globals"):
        forgetful = functools.cache(getattr(numba_backend, name).__wrapped__)
        monkeypatch.setattr(numba_backend, name, forgetful)
    with monkeypatch.context() as patch, pytest.warns(bn.BnscoreWarning, match="plain way"):
        patch.delitem(sys.modules, "bnscore.core.numba_internals", raising=False)
        patch.delattr(f"numba.core.{moved}")
        compiled = numba_backend.compile_kernel(sum_over_subsets.interpreted)
    assert compiled.stats.cache_path is None
    if moved.endswith("Library"):  # once, since compiling is slow
        weights = np.ones(4)
        compiled(weights, np.zeros(4, int))
        assert weights.tolist() == [1, 2, 2, 4]


def test_counting_with_the_compiler_turned_off():
    """`score_graph` counts in NumPy, with no kernel."""
    code = (
        "import bnscore as bn; data = bn.load_dataset('coronary')\n"
        "found = bn.learn_graph(data, search='order', effort=1e-3)\n"
        "print(found.score, bn.score_graph(data, found.graph).score)"
    )
    found, expected = map(float, run_python(code, NUMBA_DISABLE_JIT="1").stdout.split())
    assert found == pytest.approx(expected)


def test_the_cache_follows_an_imported_constant(monkeypatch):
    from bnscore.core.numba_backend import _borrowed_sources
    from bnscore.search.order import annealing

    before = _borrowed_sources(annealing.__name__)
    monkeypatch.setattr(annealing, "END", annealing.END - 1)
    assert _borrowed_sources(annealing.__name__) != before
