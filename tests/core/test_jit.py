"""When plain code stands in for a kernel."""

from types import SimpleNamespace

from bnscore.core import jit
from bnscore.core.jit import Stopgap, always_compiled

from support.output import run_python


def test_a_stopgap_ends_with_its_seconds_and_names_the_way_out_once(monkeypatch, capsys):
    monkeypatch.setattr(jit, "time", SimpleNamespace(thread_time=iter(range(99)).__next__))
    jit._suggest_compiling.cache_clear()
    stopgap = Stopgap(SimpleNamespace(is_compiled=False), seconds=3)
    for _ in range(3):
        assert stopgap.takes()
        with stopgap.timed():
            pass
    assert not stopgap.takes()
    assert capsys.readouterr().err.count("bnscore compile") == 1


def test_a_stopgap_leaves_long_tasks_and_compiled_kernels_alone():
    assert not Stopgap(SimpleNamespace(is_compiled=True), seconds=3).takes()
    stopgap = Stopgap(SimpleNamespace(is_compiled=False), seconds=3)
    with always_compiled():
        assert not stopgap.takes()
    assert [stopgap.takes(seconds) for seconds in (2, 4, 2)] == [True, False, False]


def test_the_first_climb_of_alarm_compiles_nothing(tmp_path):
    search = "learn_graph(load_dataset('alarm'), score='bic', search='hc')"
    code = f"from bnscore import *; print({search}.score)"
    printed = run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    assert float(printed.stdout) < 0 and not list(tmp_path.rglob("*.nbi"))
