"""Loads and stores of vectors, at flat offsets into C-contiguous arrays.

Numba has no float16, so such data arrives as uint16 and is decoded as it is loaded.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ..cpu import TILE_ROWS
from .vector import I32, I64, Vector, call, coerce, in_every_four, join, primitive, shuffle, splat, suffix

# For each byte, the places of its set bits, padded to eight.
_SET_BITS = b"".join(bytes(j for j in range(8) if (byte >> j) & 1).ljust(8, b"\0") for byte in range(256))

# The layout of a float16, and how it differs from that of a float32.
_HALF_MAGNITUDE = 0x7FFF  # all but the sign
_HALF_INFINITY = 0x7C00  # NaNs lie above it
_HALF_LEAST_NORMAL = 0x0400
_HALF_SUBNORMAL_STEP = 2.0**-24
_FRACTION_SHIFT = 23 - 10
_SIGN_SHIFT = 31 - 15
_NORMAL_BIAS = (127 - 15) << 23
_SPECIAL_BIAS = (255 - 31) << 23  # takes an exponent of all ones to all ones


def address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [at])


def extent(context: Any, builder: Any, array_type: Any, array: Any, axis: int) -> Any:
    """`array.shape[axis]`."""
    return builder.extract_value(context.make_array(array_type)(context, builder, array).shape, axis)


def read(builder: Any, pointer: Any, llvm_type: Any) -> Any:
    return builder.load(builder.bitcast(pointer, llvm_type.as_pointer()), align=1)


def write(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def _loaded(array: Any, count: int) -> Vector:
    return Vector(types.float32 if array.dtype == types.uint16 else array.dtype, count)


def _decode(builder: Any, array: Any, raw: Any) -> Any:
    """Widen float16 with integer steps, which every CPU has; pass other types through."""
    if array.dtype != types.uint16:
        return raw
    count = raw.type.count
    words = ir.VectorType(I32, count)
    floats = ir.VectorType(ir.FloatType(), count)
    raw = builder.zext(raw, words)
    size = builder.and_(raw, words(_HALF_MAGNITUDE))

    is_special = builder.icmp_signed(">=", size, words(_HALF_INFINITY))
    bias = builder.select(is_special, words(_SPECIAL_BIAS), words(_NORMAL_BIAS))
    normal = builder.add(builder.shl(size, words(_FRACTION_SHIFT)), bias)
    subnormal = builder.fmul(builder.sitofp(size, floats), floats(_HALF_SUBNORMAL_STEP))
    is_subnormal = builder.icmp_signed("<", size, words(_HALF_LEAST_NORMAL))
    value = builder.select(is_subnormal, builder.bitcast(subnormal, words), normal)

    sign = builder.shl(builder.xor(raw, size), words(_SIGN_SHIFT))
    return builder.bitcast(builder.or_(value, sign), floats)


def _head_mask(builder: Any, count: int, valid: Any) -> Any:
    lanes = ir.VectorType(I32, count)(list(range(count)))
    return builder.icmp_signed("<", lanes, splat(builder, builder.trunc(valid, I32), count))


@primitive
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """A vector of the `count` elements from `at` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = address(context, builder, array, args[0], args[1])
        llvm_type = ir.VectorType(context.get_data_type(array.dtype), count.literal_value)
        return _decode(builder, array, read(builder, pointer, llvm_type))

    return _loaded(array, count.literal_value)(array, types.intp, count), emit


@primitive
def load_head(_: Any, array: Any, at: Any, count: Any, valid: Any) -> Any:
    """Like `load`, but lanes from `valid` on are zero, and nothing past the array is read."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data, at, _, valid = args
        lanes = count.literal_value
        llvm_type = ir.VectorType(context.get_data_type(array.dtype), lanes)
        zeros = llvm_type(None)
        pointer = address(context, builder, array, data, at)
        size = context.make_array(array)(context, builder, data).nitems
        mask = _head_mask(builder, lanes, valid)
        # A masked load is slow on some CPUs, so it is kept for the array's very end.
        inside = builder.icmp_signed("<=", builder.add(at, I64(lanes)), size)
        with builder.if_else(inside, likely=True) as (then, otherwise):
            with then:
                whole = builder.select(mask, read(builder, pointer, llvm_type), zeros)
                whole_block = builder.block
            with otherwise:
                name = f"llvm.masked.load.{suffix(llvm_type)}.p0"
                pointer = builder.bitcast(pointer, llvm_type.as_pointer())
                part = call(builder, name, llvm_type, pointer, I32(1), mask, zeros)
                part_block = builder.block
        value = builder.phi(llvm_type)
        value.add_incoming(whole, whole_block)
        value.add_incoming(part, part_block)
        return _decode(builder, array, value)

    return _loaded(array, count.literal_value)(array, types.intp, count, types.intp), emit


@primitive
def item(_: Any, array: Any, at: Any) -> Any:
    """One element, as float64."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        llvm_type = ir.VectorType(context.get_data_type(array.dtype), 1)
        value = _decode(builder, array, read(builder, address(context, builder, array, *args), llvm_type))
        value = builder.extract_element(value, I32(0))
        return context.cast(builder, value, _loaded(array, 1).dtype, types.float64)

    return types.float64(array, types.intp), emit


@primitive
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Store a vector, converted to the array's type."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = coerce(context, builder, args[2], vector, Vector(array.dtype, vector.count))
        write(builder, address(context, builder, array, args[0], args[1]), value)

    return types.none(array, types.intp, vector), emit


@primitive
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to load a cache line. A place outside the array does no harm."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = builder.bitcast(address(context, builder, array, *args), ir.IntType(8).as_pointer())
        # The flags say: for reading, into every level of the cache, as data.
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))

    return types.none(array, types.intp), emit


@primitive
def append_lanes(_: Any, array: Any, count: Any, lanes: Any, first: Any) -> Any:
    """Append `first + lane` for each bit of `lanes` to an int32 array, and return the new count.

    It has no branch, and may overwrite TILE_ROWS places from `count` on.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data, count, lanes, first = args
        entry = ir.VectorType(ir.IntType(8), 8)
        table = context.insert_const_bytes(builder.module, _SET_BITS, "set_bits")
        table = builder.bitcast(table, entry.as_pointer())
        for low in range(0, TILE_ROWS, 8):
            byte = builder.and_(builder.lshr(lanes, I64(low)), I64(255))
            base = splat(builder, builder.trunc(builder.add(first, I64(low)), I32), 8)
            places = builder.zext(read(builder, builder.gep(table, [byte]), entry), base.type)
            write(builder, address(context, builder, array, data, count), builder.add(places, base))
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.intp(array, types.intp, types.int64, types.intp), emit


def read_numbers(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> list[Any]:
    """The integers `array[at : at + count]`, each widened to 64 bits."""
    first = address(context, builder, array_type, array, at)
    numbers = [builder.load(builder.gep(first, [I64(j)])) for j in range(count)]
    return [i if i.type == I64 else builder.sext(i, I64) for i in numbers]


def _row_pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """For the arguments (array, rows, at, column, count): the address of each array[row, column]."""
    array, rows, _, _, count = signature.args
    width = extent(context, builder, array, args[0], 1)
    corner = address(context, builder, array, args[0], args[3])
    numbers = read_numbers(context, builder, rows, args[1], args[2], count.literal_value)
    return [builder.gep(corner, [builder.mul(i, width)]) for i in numbers]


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
        llvm_type = ir.VectorType(context.get_data_type(array.dtype), 4)
        fours = [read(builder, p, llvm_type) for p in _row_pointers(context, builder, signature, args)]
        a, b, c, d = (join(builder, fours[j::4]) for j in range(4))

        def mix(x: Any, y: Any, *picks: int) -> Any:
            return shuffle(builder, x, y, in_every_four(picks, lanes))

        # A 4 x 4 transposition: interleave single values, and then pairs of them.
        low = mix(a, b, 0, 4, 1, 5), mix(c, d, 0, 4, 1, 5)
        high = mix(a, b, 2, 6, 3, 7), mix(c, d, 2, 6, 3, 7)
        columns = [mix(*low, 0, 1, 4, 5), mix(*low, 2, 3, 6, 7)]
        columns += [mix(*high, 0, 1, 4, 5), mix(*high, 2, 3, 6, 7)]
        return context.make_tuple(builder, result, [_decode(builder, array, x) for x in columns])

    return result(array, rows, types.intp, types.intp, count), emit


@primitive
def packed_item(_: Any, packed: Any, at: Any) -> Any:
    """A float64 out of `bytes`, which Python builds faster than any array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = address(context, builder, packed, args[0], builder.mul(args[1], I64(8)))
        return read(builder, pointer, ir.DoubleType())

    return types.float64(packed, types.intp), emit
