"""How hot loops are compiled."""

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

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile without the GIL, so that threads and the job's heartbeat run meanwhile."""
    return _compile(function, _nrt=True)


def lean(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references to its arrays, which can halve a tight loop's time."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A lean kernel compiled into its callers: a call that passes arrays costs more than a short body."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: Any) -> Function:
    # numba's disk cache misses edits to a kernel imported from another file, so their source goes into the cache key.
    imported = {
        value.py_func.__qualname__ + _digest(inspect.getfile(value.py_func))
        for value in function.__globals__.values()
        if isinstance(value, Dispatcher) and value.py_func.__module__ != function.__module__
    }
    function.__qualname__ += "_" + hashlib.sha256(repr([_digest(__file__), *sorted(imported)]).encode()).hexdigest()[:8]
    options |= {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _popcount(_context: Any, _word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _lowest_bit(_context: Any, _word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


def _extract_bits(_context: Any, _word: Any, _mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if not CAN_EXTRACT_BITS:
            return args[0]
        signature = ir.FunctionType(args[0].type, [args[0].type] * 2)
        return builder.call(builder.module.declare_intrinsic("llvm.x86.bmi.pext.64", fnty=signature), args)

    return numba.uint64(numba.uint64, numba.uint64), generate


_, _CPU, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
CAN_EXTRACT_BITS = "+bmi2" in _FEATURES and _CPU not in ("bdver4", "znver1", "znver2")
"""Whether the processor has a fast PEXT. `extract_bits` means nothing where it has not."""

extract_bits = cast(Callable[[Any, Any], Any], intrinsic(_extract_bits))
popcount = cast(Callable[[Any], int], intrinsic(_popcount))
lowest_bit = cast(Callable[[Any], int], intrinsic(_lowest_bit))
