"""The one inner loop: a vector of points against a few single points, held in registers.

Narrow data puts a tile of rows across the lanes and walks over the centers. Wide data puts a
panel of centers across the lanes, as integer codes, and walks over the rows.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .. import cpu
from ..distance_kinds import Absolutes, PlainSquares, Products, Squares
from .memory import address, extent, read, read_numbers, write
from .vector import I32, I64, Vector, call, join, lesser, math, primitive, shuffle, splat

_LISTED_AT_ONCE = 4  # points that `score_listed` takes: lists are short, so more would be padding


def _add_column(builder: Any, kind: type, total: Any, x: Any, c: Any) -> Any:
    """Add one column's term to a total."""
    if getattr(x.type, "element", None) == I32:  # each lane holds the 16-bit codes of two columns
        return _add_codes(builder, 16, total, x, c)
    if kind is Products:
        return math(builder, "fmuladd", x, c, total)
    gap = builder.fsub(x, c)
    if kind is Squares:
        return math(builder, "fmuladd", gap, gap, total)
    if kind is PlainSquares:
        return builder.fadd(total, builder.fmul(gap, gap))
    return builder.fadd(total, math(builder, "fabs", gap))


def _add_codes(builder: Any, bits: int, total: Any, panel: Any, row: Any) -> Any:
    """Add to each 32-bit lane the products of the 8- or 16-bit codes packed in it."""
    instruction = cpu.BYTE_DOT if bits == 8 else cpu.WORD_DOT
    if instruction is None:
        return _add_codes_slowly(builder, bits, total, panel, row)
    name, lanes = instruction
    codes = ir.VectorType(ir.IntType(bits), lanes * 32 // bits)
    parts = []
    for first in range(0, total.type.count, lanes):
        register = range(first, first + lanes)
        part = shuffle(builder, total, total, register)
        x = builder.bitcast(shuffle(builder, panel, panel, register), codes)
        y = builder.bitcast(shuffle(builder, row, row, register), codes)
        if bits == 8:  # this instruction does the adding too
            parts.append(call(builder, name, part.type, part, x, y))
        else:
            parts.append(builder.add(part, call(builder, name, part.type, x, y)))
    return join(builder, parts)


def _add_codes_slowly(builder: Any, bits: int, total: Any, panel: Any, row: Any) -> Any:
    """The same sums with no special instruction, so that any CPU can test either width."""
    per_lane = 32 // bits
    count = total.type.count * per_lane
    codes = ir.VectorType(ir.IntType(bits), count)
    wide = ir.VectorType(I32, count)
    widen_panel = builder.zext if bits == 8 and cpu.BYTE_BIAS else builder.sext
    x = widen_panel(builder.bitcast(panel, codes), wide)
    y = builder.sext(builder.bitcast(row, codes), wide)
    products = builder.mul(x, y)
    for j in range(per_lane):
        total = builder.add(total, shuffle(builder, products, products, range(j, count, per_lane)))
    return total


def _loop(builder: Any, add: Any, totals: list[Any], lanes: Any, points: list[Any], depth: Any) -> list[Any]:
    """Fold `depth` vectors at `lanes` with the scalars at each of `points`."""
    vector_type = totals[0].type
    slots = [cgutils.alloca_once_value(builder, total) for total in totals]
    lanes = builder.bitcast(lanes, vector_type.as_pointer())
    points = [builder.bitcast(point, vector_type.element.as_pointer()) for point in points]
    with cgutils.for_range(builder, depth) as column:
        x = read(builder, builder.gep(lanes, [column.index]), vector_type)
        for slot, point in zip(slots, points, strict=True):
            c = splat(builder, builder.load(builder.gep(point, [column.index])), vector_type.count)
            builder.store(add(builder.load(slot), x, c), slot)
        body = builder.block
    _forbid_unrolling(builder.module, body.terminator)
    return [builder.load(slot) for slot in slots]


def _forbid_unrolling(module: Any, branch: Any) -> None:
    """The body already fills the pipelines; unrolled, it spills registers and compiles slowly."""
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    node = module.add_metadata([f"loop{len(module.metadata)}"])
    node.operands = (node, hint)
    branch.set_metadata("llvm.loop", node)


def _row_addresses(context: Any, builder: Any, array_type: Any, array: Any, rows: list[Any]) -> list[Any]:
    width = extent(context, builder, array_type, array, 1)
    return [address(context, builder, array_type, array, builder.mul(row, width)) for row in rows]


def _zeros(context: Any, vectors: Any) -> list[Any]:
    """A zero for each of a tuple of vectors."""
    return [context.get_value_type(vectors.dtype)(None)] * vectors.count


@primitive
def score_tile(_: Any, kind: Any, tile: Any, points: Any, first: Any, starts: Any) -> Any:
    """Score a (d, TILE_ROWS) tile against POINTS_AT_ONCE of the `points` (k, d), from `first` on.

    In float64 it takes half as many. The last point stands in for any past the end. Totals begin
    at `starts[j]`, or 0 for None.
    """
    count = cpu.POINTS_AT_ONCE * 32 // tile.dtype.bitwidth
    result = types.UniTuple(Vector(tile.dtype, cpu.TILE_ROWS), count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, tile_data, points_data, first, starts_data = args
        numbers = [builder.add(first, I64(j)) for j in range(count)]
        if starts == types.none:
            totals = _zeros(context, result)
        else:
            firsts = [builder.load(address(context, builder, starts, starts_data, j)) for j in numbers]
            totals = [splat(builder, start, cpu.TILE_ROWS) for start in firsts]
        last = builder.sub(extent(context, builder, points, points_data, 0), I64(1))
        rows = [lesser(builder, j, last) for j in numbers]
        lanes = address(context, builder, tile, tile_data, I64(0))
        pointers = _row_addresses(context, builder, points, points_data, rows)
        d = extent(context, builder, points, points_data, 1)
        add = functools.partial(_add_column, builder, kind.instance_class)
        return context.make_tuple(builder, result, _loop(builder, add, totals, lanes, pointers, d))

    assert points.dtype == tile.dtype
    return result(kind, tile, points, types.intp, starts), emit


@primitive
def fold(typing: Any, step: Any, scores: Any, first: Any, state: Any, extra: Any) -> Any:
    """`state = step(score, number, state, extra)` for each score, numbered from `first`.

    LLVM would not unroll such a loop, and would pick each score through a jump table.
    """
    signature = typing.resolve_function_type(step, (scores.dtype, types.int32, state, extra), {})

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, scores_data, first, value, extra_data = args
        function = context.get_function(step, signature)
        for j in range(scores.count):
            number = builder.trunc(builder.add(first, I64(j)), I32)
            value = function(builder, (builder.extract_value(scores_data, j), number, value, extra_data))
        return value

    return state(step, scores, types.intp, state, extra), emit


@primitive
def score_listed(_: Any, kind: Any, tiles: Any, number: Any, points: Any, which: Any, at: Any) -> Any:
    """Score `tiles[number]` against the four points listed in `which` from `at` on."""
    result = types.UniTuple(Vector(tiles.dtype, cpu.TILE_ROWS), _LISTED_AT_ONCE)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, tiles_data, number, points_data, which_data, at = args
        tile_size = builder.mul(extent(context, builder, tiles, tiles_data, 1), I64(cpu.TILE_ROWS))
        lanes = address(context, builder, tiles, tiles_data, builder.mul(number, tile_size))
        rows = read_numbers(context, builder, which, which_data, at, result.count)
        pointers = _row_addresses(context, builder, points, points_data, rows)
        d = extent(context, builder, points, points_data, 1)
        add = functools.partial(_add_column, builder, kind.instance_class)
        totals = _loop(builder, add, _zeros(context, result), lanes, pointers, d)
        return context.make_tuple(builder, result, totals)

    return result(kind, tiles, types.intp, points, which, types.intp), emit


@primitive
def score_panel(_: Any, panels: Any, number: Any, codes: Any, rows: Any, at: Any, out: Any) -> Any:
    """Store the products of `panels[number]` with the `codes` of PANEL_ROWS `rows`, listed from `at` on."""
    products = types.UniTuple(Vector(types.int32, cpu.PANEL), cpu.PANEL_ROWS)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        panels_data, number, codes_data, rows_data, at, out_data = args
        depth = extent(context, builder, panels, panels_data, 1)
        offset = builder.mul(number, builder.mul(depth, I64(cpu.PANEL)))
        numbers = read_numbers(context, builder, rows, rows_data, at, products.count)
        pointers = _row_addresses(context, builder, codes, codes_data, numbers)
        lanes = address(context, builder, panels, panels_data, offset)
        add = functools.partial(_add_codes, builder, codes.dtype.bitwidth)
        totals = _loop(builder, add, _zeros(context, products), lanes, pointers, depth)
        for j, total in enumerate(totals):
            write(builder, address(context, builder, out, out_data, I64(j * cpu.PANEL)), total)

    return types.none(panels, types.intp, codes, rows, types.intp, out), emit


@primitive
def add_gap(_: Any, kind: Any, total: Any, gap: Any) -> Any:
    """Fold a difference, or a vector of them, into `total`. For products this sums their squares."""
    term = Squares if kind.instance_class is Products else kind.instance_class

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        _, total, gap = args
        return _add_column(builder, term, total, gap, gap.type(None))

    return total(kind, total, total), emit


@primitive
def is_squared(_: Any, kind: Any) -> Any:
    """Whether the kind gives the square of a distance."""
    answer = kind.instance_class is not Absolutes
    return types.boolean(kind), lambda context, *_: context.get_constant(types.boolean, answer)


@primitive
def is_product(_: Any, kind: Any) -> Any:
    """Whether the kind is PRODUCTS."""
    answer = kind.instance_class is Products
    return types.boolean(kind), lambda context, *_: context.get_constant(types.boolean, answer)
