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


def cut(content):
    return content[: len(content) // 2]


def blank_machine_code(content):
    """It comes first in the file, and still unpickles."""
    return content[:200] + bytes(800) + content[1000:]


def test_a_cached_kernel_needs_no_compiler_and_a_damaged_one_is_made_again(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(workers):
        line, environment = [sys.executable, tmp_path / "script.py", str(workers)], {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(line, env=os.environ | environment, text=True).strip()

    assert run(3) == "0 1 2 1 False"
    assert run(1) == "0 1 2 0 False"
    for suffix, damage in (("nbi", cut), ("nbc", cut), ("nbc", blank_machine_code)):
        (cached,) = tmp_path.rglob(f"*.{suffix}")
        cached.write_bytes(damage(cached.read_bytes()))
        assert run(1) == "0 1 2 1 True"
