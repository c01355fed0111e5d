"""Loads and stores of vectors, at flat offsets into C-contiguous arrays.

Numba has no float16, so such data arrives as uint16 and is decoded as it is loaded.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ..cpu import TILE_ROWS
from .vector import I32, I64, Vector, call, coerce, join, primitive, shuffle, splat, suffix

_SET_BITS = b"".join(bytes(j for j in range(8) if byte >> j & 1).ljust(8, b"\0") for byte in range(256))


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def read(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _loaded(array: Any, count: int) -> Vector:
    return Vector(types.float32 if array.dtype == types.uint16 else array.dtype, count)


def _decode(builder: Any, array: Any, raw: Any) -> Any:
    """Widen float16 with integer steps, which every CPU has; pass other types through."""
    if array.dtype != types.uint16:
        return raw
    count = raw.type.count
    words, floats = ir.VectorType(I32, count), ir.VectorType(ir.FloatType(), count)
    raw = builder.zext(raw, words)
    size = builder.and_(raw, words(0x7FFF))
    # Normal numbers and specials differ by the exponent's bias; subnormals count steps of 2^-24.
    special = builder.icmp_signed(">=", size, words(0x7C00))
    bias = builder.select(special, words(224 << 23), words(112 << 23))
    normal = builder.add(builder.shl(size, words(13)), bias)
    small = builder.bitcast(builder.fmul(builder.sitofp(size, floats), floats(2.0**-24)), words)
    value = builder.select(builder.icmp_signed("<", size, words(0x400)), small, normal)
    sign = builder.shl(builder.xor(raw, size), words(16))
    return builder.bitcast(builder.or_(value, sign), floats)


def _head_mask(builder: Any, count: int, valid: Any) -> Any:
    lanes = ir.VectorType(I32, count)(list(range(count)))
    return builder.icmp_signed("<", lanes, splat(builder, builder.trunc(valid, I32), count))


@primitive
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = address(context, builder, array, args[0], args[1])
        kind = ir.VectorType(context.get_data_type(array.dtype), count.literal_value)
        return _decode(builder, array, read(builder, pointer, kind))

    return _loaded(array, count.literal_value)(array, types.intp, count), emit


@primitive
def load_head(_: Any, array: Any, at: Any, count: Any, valid: Any) -> Any:
    """Like `load`, but lanes from `valid` on are zero, and nothing past the array is read."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes, lane = count.literal_value, context.get_data_type(array.dtype)
        kind = ir.VectorType(lane, lanes)
        pointer = address(context, builder, array, args[0], args[1])
        size = context.make_array(array)(context, builder, args[0]).nitems
        mask = _head_mask(builder, lanes, args[3])
        inside = builder.icmp_signed("<=", builder.add(args[1], I64(lanes)), size)
        with builder.if_else(inside, likely=True) as (then, otherwise):
            with then:
                whole = (builder.select(mask, read(builder, pointer, kind), kind(None)), builder.block)
            with otherwise:
                name = f"llvm.masked.load.{suffix(kind)}.p0"
                pointer = builder.bitcast(pointer, kind.as_pointer())
                part = call(builder, name, kind, pointer, I32(1), mask, kind(None)), builder.block
        value = builder.phi(kind)
        value.add_incoming(*whole)
        value.add_incoming(*part)
        return _decode(builder, array, value)

    return _loaded(array, count.literal_value)(array, types.intp, count, types.intp), emit


@primitive
def item(_: Any, array: Any, at: Any) -> Any:
    """One element, as float64."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(array.dtype), 1)
        value = _decode(builder, array, read(builder, address(context, builder, array, *args), kind))
        value = builder.extract_element(value, I32(0))
        return context.cast(builder, value, _loaded(array, 1).dtype, types.float64)

    return types.float64(array, types.intp), emit


@primitive
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Store a vector, converted to the array's type."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = coerce(context, builder, args[2], vector, Vector(array.dtype, vector.count))
        pointer = address(context, builder, array, args[0], args[1])
        builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)

    return types.none(array, types.intp, vector), emit


@primitive
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = builder.bitcast(address(context, builder, array, *args), ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))

    return types.none(array, types.intp), emit


@primitive
def append_lanes(_: Any, array: Any, count: Any, lanes: Any, first: Any) -> Any:
    """Append `first + lane` for each bit of `lanes` to an int32 array, and return the new count.

    It has no branch, and may overwrite TILE_ROWS places from `count` on.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        entry, wide = ir.VectorType(ir.IntType(8), 8), ir.VectorType(I32, 8)
        table = context.insert_const_bytes(builder.module, _SET_BITS, "set_bits")
        table, count = builder.bitcast(table, entry.as_pointer()), args[1]
        for low in range(0, TILE_ROWS, 8):
            byte = builder.and_(builder.lshr(args[2], I64(low)), I64(255))
            base = splat(builder, builder.trunc(builder.add(args[3], I64(low)), I32), 8)
            numbers = builder.add(builder.zext(read(builder, builder.gep(table, [byte]), entry), wide), base)
            builder.store(
                numbers,
                builder.bitcast(address(context, builder, array, args[0], count), wide.as_pointer()),
                align=1,
            )
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.intp(array, types.intp, types.int64, types.intp), emit


def _row_pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """For the arguments (array, rows, at, column, count): the address of each array[row, column]."""
    array, rows, _, _, count = signature.args
    width = builder.extract_value(context.make_array(array)(context, builder, args[0]).shape, 1)
    corner = address(context, builder, array, args[0], args[3])
    first = address(context, builder, rows, args[1], args[2])
    numbers = [builder.load(builder.gep(first, [I64(j)])) for j in range(count.literal_value)]
    return [
        builder.gep(corner, [builder.mul(i if i.type == I64 else builder.sext(i, I64), width)])
        for i in numbers
    ]


@primitive
def gather(_: Any, array: Any, rows: Any, at: Any, column: Any, count: Any) -> Any:
    """`array[rows[at : at + count], column]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = context.get_data_type(array.dtype)
        value = ir.VectorType(lane, count.literal_value)(ir.Undefined)
        for j, pointer in enumerate(_row_pointers(context, builder, signature, args)):
            value = builder.insert_element(value, builder.load(pointer, align=1), I32(j))
        return _decode(builder, array, value)

    return _loaded(array, count.literal_value)(array, rows, types.intp, types.intp, count), emit


@primitive
def gather_four(_: Any, array: Any, rows: Any, at: Any, column: Any, count: Any) -> Any:
    """`gather` for four adjacent columns, with one load a row and a transposition."""
    lanes = count.literal_value
    result = types.UniTuple(_loaded(array, lanes), 4)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(array.dtype), 4)
        fours = [read(builder, p, kind) for p in _row_pointers(context, builder, signature, args)]
        a, b, c, d = (join(builder, fours[j::4]) for j in range(4))

        def mix(x: Any, y: Any, *picks: int) -> Any:  # the same shuffle in every four lanes
            order = (g + p % 4 + lanes * (p // 4) for g in range(0, lanes, 4) for p in picks)
            return shuffle(builder, x, y, order)

        low = mix(a, b, 0, 4, 1, 5), mix(c, d, 0, 4, 1, 5)
        high = mix(a, b, 2, 6, 3, 7), mix(c, d, 2, 6, 3, 7)
        columns = [mix(*pair, *picks) for pair in (low, high) for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
        return context.make_tuple(builder, result, [_decode(builder, array, x) for x in columns])

    return result(array, rows, types.intp, types.intp, count), emit


@primitive
def packed_item(_: Any, packed: Any, at: Any) -> Any:
    """A float64 out of `bytes`, which Python builds faster than any array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = address(context, builder, packed, args[0], builder.mul(args[1], I64(8)))
        return read(builder, pointer, ir.DoubleType())

    return types.float64(packed, types.intp), emit
