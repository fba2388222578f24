"""What Hedgerow changes in Numba, in fresh processes on a kernel of the test's own."""

import os
import subprocess
import sys

import pytest

HELPER = "from hedgerow.engine.jit import bare\n@bare\ndef scaled(x): return x * {factor}\n"
KERNEL = """
from hedgerow.engine.jit import kernel
from helpers import scaled

@kernel
def work(x): return scaled(x)

print(work(1), sum(work.stats.cache_hits.values()))
"""
# Root may write anywhere, so the file system's refusal is staged.
READ_ONLY = """
import errno, sys

def refuse(event, arguments):
    if event == "tempfile.mkstemp" or (event == "open" and "w" in str(arguments[1])):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(refuse)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNEL)

    def run(factor, first=""):
        (tmp_path / "helpers.py").write_text(HELPER.format(factor=factor))
        line = sys.executable, "-B", "-c", f"{first}\nimport kernels"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(line, cwd=tmp_path, env=variables, text=True).split()

    return run


def test_a_cached_kernel_goes_stale_with_its_helper(run):
    assert [run(2), run(2), run(3)] == [["2", "0"], ["2", "1"], ["3", "0"]]


def test_a_read_only_cache_is_read_and_a_miss_in_it_still_compiles(run):
    run(2)
    assert [run(2, READ_ONLY), run(3, READ_ONLY)] == [["2", "1"], ["3", "0"]]
    assert run(3) == ["3", "0"]


def test_a_cache_that_names_a_type_which_is_gone_is_stale_too(run, tmp_path):
    typed = "from collections import namedtuple\n{0} = namedtuple('{0}', 'x')\nONE = {0}(1)\n"
    for name in "Before", "After":
        (tmp_path / "shapes.py").write_text(typed.format(name))
        (tmp_path / "kernels.py").write_text(
            KERNEL.replace("scaled(x)", "scaled(x.x)").replace("work(1)", "work(shapes.ONE)")
        )
        assert run(2, "import builtins, shapes; builtins.shapes = shapes") == ["2", "0"]


def test_bounds_checks_reach_into_a_helper(run, monkeypatch):
    """`make test-bounds` relies on it."""
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    catch = "import builtins, numpy, sys; builtins.ONES = numpy.ones(2)\n"
    catch += "try: import kernels\nexcept IndexError: sys.exit(print('caught'))"
    assert run("ONES[x + 1]", catch) == ["caught"]
