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
- `FunctionCache` and `rtsys`, to load a kernel without setting up the compiler;
- `IndexDataCacheFile`, to keep each signature's machine code in a file of its own;
- `config.CACHE_DIR`, set after numba is imported, where none of its own folders can be written to;
- `cpu_target` and its `magic_tuple`, for the processor that numba compiles for;
- the option `_nrt`, which switches reference counting on or off;
- the option `no_cfunc_wrapper`, which leaves out an entry point for C that nothing calls;
- the option `no_cpython_wrapper`, which does the same for Python's entry to an inlined kernel;
- `intrinsic` and llvmlite's `ir`, for three bit instructions that numba does not offer;
- `register_model`, for the type `Lanes`.
"""

import hashlib
import inspect
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic, models, overload, register_model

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
    """Compile a function that allocates nothing into each kernel that calls it. Python cannot call it."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _compile(function: Function, **options: Any) -> Function:
    function.__qualname__ += "_" + _cache_key(function)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    cache_for: Any = _Cache
    try:
        dispatcher._cache = cache_for(function)
    except RuntimeError:
        # numba has found no folder for its cache.
        if folder := spare_folder():
            numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            dispatcher._cache = cache_for(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    """numba's cache, with a file for each signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        source_stamp = self._cache_file._source_stamp
        files: Any = _FileForEachSignature
        self._cache_file = files(self._cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """The machine code for a signature, or None if it has yet to be compiled."""
        # numba would set up its whole compiler here, which takes a seventh of a small command.
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)  # type: ignore[no-untyped-call]


class _FileForEachSignature(IndexDataCacheFile):
    """The files of one kernel, each named after what it holds.

    numba numbers its files and lists them in an index. Two processes that compile at once can take the same number, and
    a failed write leaves the index pointing at older code. Either way, later runs would call the wrong machine code.
    """

    def save(self, key: Any, data: Any) -> None:
        """Store machine code under numba's key: the signature, the processor and the bytecode."""
        self._save_data(self._name_for(key), (key, data))  # type: ignore[no-untyped-call]

    def load(self, key: Any) -> Any:
        """The machine code for a key, or None."""
        try:
            stored_key, data = self._load_data(self._name_for(key))  # type: ignore[no-untyped-call]
        except OSError:
            return None
        return data if stored_key == key else None

    def _name_for(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, self._source_stamp, self._version)).encode()).hexdigest()
        return f"{Path(self._index_name).stem}.{digest[:16]}.nbc"


def noticing_compilation(notice: Callable[[], object]) -> AbstractContextManager[object]:
    """A block in which `notice` is called whenever a kernel has to be compiled, because the cache lacks it."""

    class Listener(event.Listener):
        def on_start(self, _event: Any) -> None:
            notice()

        def on_end(self, _event: Any) -> None:
            pass

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Listener()))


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


LANE_WORDS = 16
LANES = 64 * LANE_WORDS
Lanes = Any
"""In a kernel: a row of `LANES` bits, which stays in vector registers. It has the operators `&`, `|` and `^`."""

_VECTOR = ir.VectorType(ir.IntType(64), LANE_WORDS)


class _LanesType(numba.types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)  # type: ignore[no-untyped-call]


_LANES_TYPE = _LanesType("Lanes")


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(matrix.data, _VECTOR.as_pointer()), [arguments[1]])


def _define_load_lanes(_typing_context: Any, matrix: Any, _row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, arguments), align=8)

    return _LANES_TYPE(matrix, numba.int64), generate


def _define_store_lanes(_typing_context: Any, matrix: Any, _row: Any, _lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=8)

    return numba.void(matrix, numba.int64, _LANES_TYPE), generate


def _give_lanes_an_operator(python_operator: Any, instruction: str) -> None:
    def define(_typing_context: Any, _left: Any, _right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _LANES_TYPE(_LANES_TYPE, _LANES_TYPE), generate

    apply: Any = intrinsic(define)

    def implementation_for(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES_TYPE else None

    overload(python_operator, strict=False)(implementation_for)


_give_lanes_an_operator(operator.and_, "and_")
_give_lanes_an_operator(operator.or_, "or_")
_give_lanes_an_operator(operator.xor, "xor")

load_lanes = cast(Callable[[Any, Any], Lanes], intrinsic(_define_load_lanes))
"""A row of a contiguous matrix that is `LANE_WORDS` words wide."""

store_lanes = cast(Callable[[Any, Any, Lanes], None], intrinsic(_define_store_lanes))
"""Write lanes to a row of such a matrix."""
