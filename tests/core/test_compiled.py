"""Numba's cache, when a file that a cached function calls into is edited."""

import subprocess
import sys

CALLER = """
from sample_kernels.inner import answer
from xfly_core.compiled import cached_njit

@cached_njit()
def outer():
    return answer()
"""
INNER = """
from numba import njit
from sample_kernels import values

@njit
def answer():
    return values.ANSWER
"""


def test_it_is_used_until_any_imported_file_changes(tmp_path):
    def answer_and_cache_hits(value):
        (tmp_path / "sample_kernels/values.py").write_text(f"ANSWER = {value}")
        code = "from sample_kernels.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    (tmp_path / "sample_kernels").mkdir()
    (tmp_path / "sample_kernels/caller.py").write_text(CALLER)
    (tmp_path / "sample_kernels/inner.py").write_text(INNER)
    assert [answer_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
