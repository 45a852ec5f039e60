"""Compilation of hot loops. This is the only module that imports numba or llvmlite.

A kernel is a function that numba compiles to machine code on its first call, and keeps in a cache on disk. Every
kernel releases the GIL, so that other threads and the job's heartbeat run meanwhile. None checks its indices, and
division by zero behaves as in NumPy. There are three kinds:

- `kernel` may allocate and return arrays. It is the default.
- `lean` allocates nothing, and so need not count references to its arrays. That can halve the time of a tight loop.
- `inlined` is a lean kernel that is compiled into its callers. It suits a short body called from an inner loop, where
  passing the arrays would cost more than the work.

Inner loops cast their indices to an unsigned type, which spares numba's test for a negative index.

All uses of private or low-level interfaces stay in this file. Check these when numba or llvmlite is upgraded:

- `Dispatcher`, to recognise the kernels that a module has imported;
- the naming of cache files after a function's `__qualname__`, through which the cache key is extended;
- `config.CACHE_DIR`, set after numba is imported, where none of its own folders can be written to;
- `cpu_target` and its `magic_tuple`, for the processor that numba compiles for;
- the option `_nrt`, which switches reference counting on or off;
- the option `no_cfunc_wrapper`, which leaves out an entry point for C that nothing calls;
- `intrinsic` and llvmlite's `ir`, for three bit instructions that numba does not offer.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from cardiorules.runtime.kernel_cache import spare_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# These AMD processors have PEXT, but run it in microcode.
_CPUS_WITH_SLOW_PEXT = ("bdver4", "znver1", "znver2")


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function, _nrt=True)


def lean(function: Function) -> Function:
    """Compile a function that allocates nothing, without reference counting."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a function that allocates nothing into each kernel that calls it."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: Any) -> Function:
    function.__qualname__ += "_" + _cache_key(function)
    options |= {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(**options)(function))
    except RuntimeError:
        # numba has found no folder for its cache.
        if folder := spare_folder():
            numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
        options["cache"] = folder is not None
        return cast(Function, numba.njit(**options)(function))


def _cache_key(function: Callable[..., Any]) -> str:
    """A digest of the source outside a kernel's file that its machine code may depend on.

    numba recompiles a kernel only when the kernel's file changes, and so misses an edit to a kernel that it calls in
    another file. The key covers this file and the file of every kernel that the module has imported so far, which is
    why a kernel must be defined after those imports. An imported kernel's name ends in its key, so indirect calls are
    covered too. So are the numbers that it reads from globals, which numba freezes into the code.
    """
    imported = set()
    for value in function.__globals__.values():
        if isinstance(value, Dispatcher) and value.py_func.__module__ != function.__module__:
            source_file = inspect.getfile(value.py_func)
            imported.add(value.py_func.__qualname__ + _file_digest(source_file))
    read = [function.__globals__.get(name) for name in function.__code__.co_names]
    constants = [value for value in read if isinstance(value, int | float)]
    sources = [_file_digest(__file__), *sorted(imported), *constants]
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:8]


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _has_fast_pext() -> bool:
    _triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    return "+bmi2" in features and cpu not in _CPUS_WITH_SLOW_PEXT


CAN_EXTRACT_BITS = _has_fast_pext()
"""Whether the processor has a fast PEXT instruction. If not, `extract_bits` must not be used."""


# Each definition of an intrinsic returns its signature, and a function that generates its LLVM instructions.


def _define_popcount(_typing_context: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


def _define_lowest_bit(_typing_context: Any, _word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zero_is_undefined = context.get_constant(numba.boolean, False)
        return builder.cttz(arguments[0], zero_is_undefined)

    return numba.int64(numba.uint64), generate


def _define_extract_bits(_typing_context: Any, _word: Any, _mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word, mask = arguments
        if not CAN_EXTRACT_BITS:
            # Callers must still compile, though they never take this path.
            return word
        function_type = ir.FunctionType(word.type, [word.type, word.type])
        pext = builder.module.declare_intrinsic("llvm.x86.bmi.pext.64", fnty=function_type)
        return builder.call(pext, [word, mask])

    return numba.uint64(numba.uint64, numba.uint64), generate


popcount = cast(Callable[[Any], int], intrinsic(_define_popcount))
"""The number of set bits in a word. Like the next two, it can be called only from a kernel."""

lowest_bit = cast(Callable[[Any], int], intrinsic(_define_lowest_bit))
"""The position of a word's lowest set bit, or 64 if it has none."""

extract_bits = cast(Callable[[Any, Any], Any], intrinsic(_define_extract_bits))
"""The bits of a word that a mask selects, packed together at the low end."""
