"""The one way that loops are compiled."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from .forks import in_turn

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile with Numba: cached on disk, and free of the GIL so that threads run side by side.

    Use it bare, or with Numba's options, as in `@kernel(fastmath=True)`. Code that makes a dataset's
    pixels leaves `fastmath` off, since that gives other bits on other processors.
    """

    def compile_lazily(function: Function) -> Function:
        compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # raised when neither the install folder nor home can be written
            compiled._cache = cache = _Cache(function)
            compiled.compile = partial(_compile_in_turn, compiled.compile, cache)
        return cast(Function, compiled)

    return compile_lazily if function is None else compile_lazily(function)


class _CheckedFiles(IndexDataCacheFile):
    """Machine code with a checksum, since damaged code would crash the process or, worse, run."""

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        super()._save_data(name, (content, zlib.crc32(content)))

    def _load_data(self, name: str) -> Any:
        content, checksum = super()._load_data(name)
        if zlib.crc32(content) != checksum:
            raise ValueError(f"{name}: damaged")
        return pickle.loads(content)


class _Cache(FunctionCache):
    """Numba's own first loads its whole compiler and SciPy's BLAS, which is a third of a command's start-up."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles  # Numba takes no other class, and this one adds no state

    def holds(self, signature: Any) -> bool:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            return self._index_key(signature, cpu_target.target_context.codegen()) in self._cache_file._load_index()
        return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        except Exception:  # damage, as a full disk or a power cut leaves; the kernel is compiled anew
            self.flush()
        return None


def _compile_in_turn(load_or_compile: Callable[[Any], Any], cache: _Cache, signature: Any) -> Any:
    """One worker compiles a kernel, and the others then find it in the cache."""
    with nullcontext() if cache.holds(signature) else in_turn():
        return load_or_compile(signature)
