"""The vector type, with arithmetic, comparisons and reductions.

Wherever a vector meets a scalar, the scalar is cast to the vector's type and fills every lane.

A function marked `primitive` is a Numba intrinsic. It runs while a kernel is compiled, receives its
arguments' types, and returns a signature with a function that emits the LLVM code. A function that
takes a `builder` is a part of such an emitter, and works on LLVM values.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

I32 = ir.IntType(32)
I64 = ir.IntType(64)
primitive: Any = intrinsic(prefer_literal=True)


class Vector(types.Type):
    """`count` lanes of `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = types.unliteral(dtype)
        self.count = count
        super().__init__(f"Vector({self.dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """The chosen lanes of `a` and `b`, where those of `b` are numbered after those of `a`."""
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(lanes))(lanes))


def join(builder: Any, parts: list[Any]) -> Any:
    """Concatenate equal vectors, a power of two of them."""
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [shuffle(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def splat(builder: Any, scalar: Any, count: int) -> Any:
    """A vector with the scalar in every lane."""
    first = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)(None))


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def suffix(llvm_type: Any) -> str:
    """A type as LLVM spells it in the name of an overloaded intrinsic."""
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    return str(llvm_type.intrinsic_name)


def math(builder: Any, name: str, *args: Any) -> Any:
    return call(builder, f"llvm.{name}.{suffix(args[0].type)}", args[0].type, *args)


def compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    if not is_float(a):
        return builder.icmp_signed(relation, a, b)
    if relation == "!=":  # the one relation that holds for NaN
        return builder.fcmp_unordered(relation, a, b)
    return builder.fcmp_ordered(relation, a, b)


def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, "<", a, b), a, b)


def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, ">", a, b), a, b)


def plus(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b) if is_float(a) else builder.add(a, b)


def coerce(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Turn a scalar or a vector of Numba type `source` into the Numba type `target`."""
    if not isinstance(target, Vector):
        return context.cast(builder, value, source, target)
    if not isinstance(source, Vector):
        return splat(builder, context.cast(builder, value, source, target.dtype), target.count)
    old = source.dtype
    new = target.dtype
    if old == new:
        return value
    grows = new.bitwidth > old.bitwidth
    if isinstance(old, types.Float) and isinstance(new, types.Float):
        convert = builder.fpext if grows else builder.fptrunc
    elif isinstance(old, types.Float):
        convert = builder.fptosi
    elif isinstance(new, types.Float):
        convert = builder.sitofp if old.signed else builder.uitofp
    else:
        convert = builder.sext if grows else builder.trunc
    return convert(value, context.get_value_type(target))


def _common(*operands: Any) -> Any:
    """The type in which operands meet: that of the first vector, or else of the first."""
    return next((t for t in operands if isinstance(t, Vector)), types.unliteral(operands[0]))


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """An emitter that brings its operands to their common type, and hands them to `build`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        common = _common(*signature.args)
        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(coerce(context, builder, arg, t, common) for arg, t in pairs))

    return emit


def _define(symbol: Any, build: Callable[..., Any], gives_mask: bool = False) -> None:
    """Give vectors a binary operator."""

    def result(a: Any, b: Any) -> Any:
        if not isinstance(a, Vector) and not isinstance(b, Vector):
            return None
        return Vector(types.boolean, _common(a, b).count) if gives_mask else _common(a, b)

    type_callable(symbol)(lambda _: result)
    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(symbol, *operands)(_lanewise(build))


_define(operator.add, plus)
_define(operator.sub, lambda b, x, y: b.fsub(x, y) if is_float(x) else b.sub(x, y))
_define(operator.mul, lambda b, x, y: b.fmul(x, y) if is_float(x) else b.mul(x, y))
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y))
_define(operator.and_, lambda b, x, y: b.and_(x, y))
_define(operator.or_, lambda b, x, y: b.or_(x, y))
_define(operator.xor, lambda b, x, y: b.xor(x, y))
_define(operator.rshift, lambda b, x, y: b.ashr(x, y))
_define(operator.lshift, lambda b, x, y: b.shl(x, y))
_define(operator.lt, lambda b, x, y: compare(b, "<", x, y), gives_mask=True)
_define(operator.le, lambda b, x, y: compare(b, "<=", x, y), gives_mask=True)
_define(operator.eq, lambda b, x, y: compare(b, "==", x, y), gives_mask=True)
_define(operator.ne, lambda b, x, y: compare(b, "!=", x, y), gives_mask=True)


@primitive
def minimum(_: Any, a: Any, b: Any) -> Any:
    """`a` where it is less than `b`, and otherwise `b`: so a NaN in `a` is dropped."""
    return _common(a, b)(a, b), _lanewise(lesser)


@primitive
def maximum(_: Any, a: Any, b: Any) -> Any:
    """`a` where it is greater than `b`, and otherwise `b`."""
    return _common(a, b)(a, b), _lanewise(greater)


@primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the CPU can."""
    return _common(a, b, c)(a, b, c), _lanewise(lambda builder, *x: math(builder, "fmuladd", *x))


@primitive
def root(_: Any, a: Any) -> Any:
    return a(a), _lanewise(lambda builder, x: math(builder, "sqrt", x))


@primitive
def magnitude(_: Any, a: Any) -> Any:
    return a(a), _lanewise(lambda builder, x: math(builder, "fabs", x))


@primitive
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` where the mask is set, and otherwise `b`, with no branch."""
    result = _common(a, b)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = coerce(context, builder, args[1], a, result)
        second = coerce(context, builder, args[2], b, result)
        return builder.select(args[0], first, second)

    return result(mask, a, b), emit


@primitive
def fill(_: Any, value: Any, count: Any) -> Any:
    """A vector of `count` lanes that all hold the value."""
    result = Vector(value, count.literal_value)
    return result(value, count), lambda c, builder, _, args: coerce(c, builder, args[0], value, result)


@primitive
def lane_numbers(_: Any, count: Any) -> Any:
    result = Vector(types.int32, count.literal_value)
    return result(count), lambda context, *_: context.get_value_type(result)(list(range(result.count)))


def _element(like: Any) -> Any:
    return getattr(like, "instance_type", None) or like.dtype


@primitive
def cast(_: Any, value: Any, like: Any) -> Any:
    """Convert to a NumPy scalar type, or to the element type of an array or a vector."""
    result = Vector(_element(like), value.count) if isinstance(value, Vector) else _element(like)
    return result(value, like), lambda c, builder, _, args: coerce(c, builder, args[0], value, result)


@primitive
def reinterpret(_: Any, value: Any, like: Any) -> Any:
    """The same bits as another type of the same width."""
    result = Vector(_element(like), value.count) if isinstance(value, Vector) else _element(like)
    return result(value, like), lambda c, b, _, args: b.bitcast(args[0], c.get_value_type(result))


def fold_lanes(builder: Any, value: Any, build: Callable[..., Any]) -> Any:
    """Reduce a vector to a scalar, by combining its halves again and again."""
    while (count := value.type.count) > 1:
        low = shuffle(builder, value, value, range(count // 2))
        high = shuffle(builder, value, value, range(count // 2, count))
        value = build(builder, low, high)
    return builder.extract_element(value, I32(0))


def in_every_four(picks: Iterable[int], count: int) -> list[int]:
    """The lanes for `shuffle` that make the same picks in every four lanes of two vectors of `count`.

    Picks 0 to 3 are from the first vector's four, and 4 to 7 from the second's.
    """
    places = [pick % 4 + count * (pick // 4) for pick in picks]
    return [first + place for first in range(0, count, 4) for place in places]


@primitive
def total(_: Any, a: Any) -> Any:
    return a.dtype(a), lambda _c, builder, _s, args: fold_lanes(builder, args[0], plus)


@primitive
def least(_: Any, a: Any) -> Any:
    return a.dtype(a), lambda _c, builder, _s, args: fold_lanes(builder, args[0], lesser)


@primitive
def greatest(_: Any, a: Any) -> Any:
    return a.dtype(a), lambda _c, builder, _s, args: fold_lanes(builder, args[0], greater)


@primitive
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), I64)

    return types.int64(mask), emit


@primitive
def first_bit(_: Any, word: Any) -> Any:
    """The place of the lowest set bit. Kernels then clear it with `word &= word - 1`."""
    return word(word), lambda _c, builder, _s, args: builder.cttz(args[0], cgutils.false_bit)


@primitive
def four_totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The totals of four vectors as one vector, in fewer steps than four calls of `total`."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        def add_pairs(x: Any, y: Any) -> Any:
            evens = shuffle(builder, x, y, in_every_four((0, 2, 4, 6), a.count))
            odds = shuffle(builder, x, y, in_every_four((1, 3, 5, 7), a.count))
            return plus(builder, evens, odds)

        both = add_pairs(add_pairs(*args[:2]), add_pairs(*args[2:]))
        fours = [shuffle(builder, both, both, range(g, g + 4)) for g in range(0, a.count, 4)]
        return functools.reduce(lambda x, y: plus(builder, x, y), fours)

    return Vector(a.dtype, 4)(a, b, c, d), emit


@primitive
def raised(_: Any, base: Any, exponent: Any) -> Any:
    return base(base, exponent), _lanewise(lambda builder, *x: math(builder, "pow", *x))


@primitive
def exact_fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, on any CPU."""
    return a(a, b, c), _lanewise(lambda builder, *x: math(builder, "fma", *x))
