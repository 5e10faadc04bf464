import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from hazesynth._runtime.jit import kernel
from hazesynth._runtime.parallel import map_in_order, worker_processes

@kernel
def total(count):
    return np.ones(count).size

def work(count):
    return total(count), len(total.stats.cache_misses)

with worker_processes():
    totals, compiled = zip(*map_in_order(work, range(3), workers=int(sys.argv[1]), forkable=True))
print(*totals, max(compiled), "scipy.linalg" in sys.modules)
"""


def test_a_cached_kernel_needs_no_compiler_and_a_damaged_one_is_made_again(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(workers):
        line, environment = [sys.executable, tmp_path / "script.py", str(workers)], {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(line, env=os.environ | environment, text=True).strip()

    assert run(3) == "0 1 2 1 False"
    assert run(1) == "0 1 2 0 False"
    for suffix in ("nbi", "nbc"):
        (cached,) = tmp_path.rglob(f"*.{suffix}")
        os.truncate(cached, cached.stat().st_size // 2)
        assert run(1) == "0 1 2 1 True"
