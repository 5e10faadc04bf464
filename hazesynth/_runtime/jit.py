"""The one way that loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile with Numba: cached on disk, and free of the GIL so that threads run side by side.

    Use it bare, or with Numba's options, as in `@kernel(fastmath=True)`. Code that makes a dataset's
    pixels leaves `fastmath` off, since that gives other bits on other processors.
    """

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # raised when neither the install folder nor home can be written
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily if function is None else compile_lazily(function)
