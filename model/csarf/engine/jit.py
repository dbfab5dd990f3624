"""How kernels are compiled, and where the machine code is kept."""

import functools
import hashlib
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without numba's atomic reference counts (`_nrt`).
# No fastmath: missing values are NaN, and results must not depend on the CPU.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Before it reads its cache, numba loads its whole compiler, which takes a second and which such
# kernels don't need. Skipping that is private, so it is done only in the versions tested.
_LOADS_WITHOUT_COMPILER = {(0, 68)}


@functools.cache
def _cache_folder(package: Path) -> Path | None:
    """A folder for this version of a package's kernels: numba misses a change in an import."""
    paths = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    sources = b"".join(path.read_bytes() for path in paths)
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("csarf"))
    folder = root / f"kernels-{hashlib.sha256(sources).hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        warnings.warn(
            f"Can't write to {root} ({error.strerror}), so csarf compiles at every start. "
            "Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return None
    return folder


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if folder := _cache_folder(Path(function.__code__.co_filename).parent):
        # The setting is global, but read only here; other users of numba keep theirs.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        compiled.enable_caching()
        numba.config.CACHE_DIR = theirs
        if numba.version_info.short in _LOADS_WITHOUT_COMPILER:
            compiled._cache.load_overload = compiled._cache._load_overload
    return cast(Function, compiled)


def unchecked(compiled: Function) -> Function:
    """A kernel without numba's check of its arguments, which takes longer than a row does.

    Every call must pass the types of the first one, with all arrays in C order.
    """

    def first_call(*arguments: Any) -> Any:
        entry_point = cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        # This swaps the function inside the partial, so that later calls run no Python.
        cast(Any, call).__setstate__((entry_point, (), None, None))
        return entry_point(*arguments)

    call = functools.partial(first_call)
    return cast(Function, call)


def inlined(function: Function) -> Function:
    """Compile a function into its callers: passing tuples of arrays costs more than most do."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def outlined(function: Function) -> Function:
    """Compile a function that kernels call too seldom to be worth inlining."""
    return cast(Function, numba.njit(**_OPTIONS)(function))
