"""Eight floats as one value, so that kernels work on eight features at a time.

LLVM vectorises a sum only if it may reorder it, and then each CPU gives another result. Explicit
lanes fix the order. They support arithmetic and comparisons, with plain floats too; a comparison
gives a mask, which supports `&`, `|` and `~`. All of this exists only inside compiled code.

Both are held as two halves, each of one AVX2 register. Given a mask of eight, LLVM packs it into
one register and unpacks it again, which takes longer than the arithmetic.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model

WIDTH = 8

Lanes: TypeAlias = Any
Mask: TypeAlias = Any
Emit: TypeAlias = Callable[..., Any]

_HALF = WIDTH // 2
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOATS = ir.VectorType(ir.DoubleType(), _HALF)
_BITS = ir.VectorType(_INT64, _HALF)
_INTS = ir.VectorType(_INT32, _HALF)
_BYTES = ir.VectorType(ir.IntType(8), _HALF)


class _Vector(types.Type):  # type: ignore[misc]
    """The numba type of lanes and of masks."""


_LANES, _MASK = _Vector("csarf.lanes"), _Vector("csarf.mask")
_FLOAT_ARRAY, _FLAG_ARRAY = types.float64[::1], types.boolean[::1]


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        half = _FLOATS if kind == _LANES else ir.VectorType(ir.IntType(1), _HALF)
        super().__init__(manager, kind, ir.ArrayType(half, 2))


def _define(function: Emit, signature: Any, emit: Emit) -> None:
    """Compile calls of `function` as `emit(builder, *operands)`. Floats stand in for lanes.

    For lanes or a mask, `emit` gives each half from the operands' halves. For anything else, it
    is given both halves. An array and a start in it become one operand, the halves' addresses.
    """

    def lower(context: Any, builder: Any, called: Any, values: list[Any]) -> Any:
        operands: list[Any] = []
        for kind, value in zip(called.args, values, strict=True):
            if isinstance(kind, _Vector):
                operands.append(cgutils.unpack_tuple(builder, value, 2))
            elif kind == types.float64:
                first = builder.insert_element(_FLOATS(None), value, _INT32(0))
                operands.append([builder.shuffle_vector(first, first, _INTS(None))] * 2)
            elif isinstance(kind, types.Array):
                operands.append(context.make_array(kind)(context, builder, value).data)
            elif isinstance(called.args[0], types.Array):  # so this is the start in it
                start = builder.gep(operands.pop(), [value])
                operands.append([start, builder.gep(start, [_INT64(_HALF)])])
            else:
                operands.append(value)
        if not isinstance(called.return_type, _Vector):
            return emit(builder, *operands)
        halves = [emit(builder, *half) for half in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, halves)

    choices = [(kind, types.float64) if kind == _LANES else (kind,) for kind in signature.args]
    # Arithmetic on floats alone stays numba's own.
    cases = [
        signature.return_type(*kinds)
        for kinds in itertools.product(*choices)
        if function is emit or set(kinds) != {types.float64}
    ]
    template = make_concrete_template(f"lanes.{function.__name__}", function, cases)
    infer_global(function, types.Function(template))
    for case in cases:
        lower_builtin(function, *case.args)(lower)


def _operation(result: Any, *operands: Any) -> Callable[[Emit], Emit]:
    """Define a function by its LLVM. Kernels call it without the first argument, `builder`."""

    def define(emit: Emit) -> Emit:
        _define(emit, result(*operands), emit)
        return emit

    return define


def _compare(symbol: str) -> Emit:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _call(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_HALF}f64")
    return builder.call(function, [value])


def _read(builder: Any, address: Any, vector: Any, align: int) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=align)


def _fold(builder: Any, combine: Emit, halves: Any) -> Any:
    lanes = combine(*halves)
    for distance in (2, 1):
        partners = _INTS([index ^ distance for index in range(_HALF)])
        lanes = combine(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, _INT32(0))


for _function, _emit in [
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
]:
    _define(_function, _LANES(_LANES, _LANES), _emit)
for _function, _symbol in [
    (operator.lt, "<"),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.eq, "=="),
]:
    _define(_function, _MASK(_LANES, _LANES), _compare(_symbol))
_define(operator.and_, _MASK(_MASK, _MASK), ir.IRBuilder.and_)
_define(operator.or_, _MASK(_MASK, _MASK), ir.IRBuilder.or_)
_define(operator.invert, _MASK(_MASK), ir.IRBuilder.not_)


@_operation(_LANES, _LANES)
def spread(builder: Any, value: Any) -> Any:
    """One float in every lane."""
    return value


@_operation(_LANES, _FLOAT_ARRAY, types.intp)
def load(builder: Any, address: Any) -> Any:
    return _read(builder, address, _FLOATS, align=8)


@_operation(_MASK, _FLAG_ARRAY, types.intp)
def load_mask(builder: Any, address: Any) -> Any:
    flags = builder.zext(_read(builder, address, _BYTES, align=1), _BITS)
    return builder.icmp_signed(">", flags, _BITS(None))


@_operation(types.none, _FLOAT_ARRAY, types.intp, _LANES)
def store(builder: Any, addresses: Any, halves: Any) -> None:
    for address, half in zip(addresses, halves, strict=True):
        builder.store(half, builder.bitcast(address, _FLOATS.as_pointer()), align=8)


@_operation(types.float64, _LANES, types.intp)
def lane(builder: Any, halves: Any, index: Any) -> Any:
    in_order = ir.VectorType(_INT32, WIDTH)(list(range(WIDTH)))
    return builder.extract_element(builder.shuffle_vector(*halves, in_order), index)


@_operation(_LANES, _MASK, _LANES, _LANES)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(mask, chosen, otherwise)


@_operation(_MASK, _LANES)
def is_present(builder: Any, lanes: Any) -> Any:
    return builder.fcmp_ordered("ord", lanes, lanes)


@_operation(types.boolean, _MASK)
def any_of(builder: Any, halves: Any) -> Any:
    packed = ir.IntType(_HALF)
    return builder.icmp_unsigned("!=", builder.bitcast(builder.or_(*halves), packed), packed(0))


@_operation(types.uint64, _MASK)
def bits_of(builder: Any, halves: Any) -> Any:
    """With the first lane lowest."""
    low, high = (builder.zext(builder.bitcast(half, ir.IntType(_HALF)), _INT64) for half in halves)
    return builder.or_(low, builder.shl(high, _INT64(_HALF)))


@_operation(types.int64, types.uint64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_operation(types.uint64, types.uint64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return builder.cttz(bits, cgutils.true_bit)


@_operation(types.float64, _LANES)
def sum_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, builder.fadd, lanes)


@_operation(types.float64, _LANES)
def product_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, builder.fmul, lanes)


@_operation(_LANES, _LANES)
def root(builder: Any, lanes: Any) -> Any:
    return _call(builder, "sqrt", lanes)


@_operation(_LANES, _LANES)
def magnitude(builder: Any, lanes: Any) -> Any:
    return _call(builder, "fabs", lanes)


@_operation(_LANES, _LANES)
def exponent(builder: Any, lanes: Any) -> Any:
    """The e of a positive m * 2**e, with m in [1, 2)."""
    biased = builder.trunc(builder.lshr(builder.bitcast(lanes, _BITS), _BITS([52] * _HALF)), _INTS)
    return builder.sitofp(builder.sub(biased, _INTS([1023] * _HALF)), _FLOATS)


@_operation(_LANES, _LANES)
def mantissa(builder: Any, lanes: Any) -> Any:
    """The m of a positive m * 2**e, in [1, 2)."""
    fraction = builder.and_(builder.bitcast(lanes, _BITS), _BITS([2**52 - 1] * _HALF))
    return builder.bitcast(builder.or_(fraction, _BITS([1023 << 52] * _HALF)), _FLOATS)


@_operation(types.none, _FLOAT_ARRAY, types.intp)
def prefetch(builder: Any, addresses: Any) -> None:
    """Start to fetch what `load` will need. Any address is safe."""
    address = builder.bitcast(addresses[0], cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])  # to read, to L2, data
