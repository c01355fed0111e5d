"""The one inner loop: a vector of points against a few single points, held in registers.

Narrow data puts a tile of rows across the lanes and walks over the centers. Wide data puts a
panel of centers across the lanes, as integer codes, and walks over the rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .. import cpu
from ..distance_kinds import Absolutes, PlainSquares, Products, Squares
from .memory import address, read
from .vector import I32, I64, Vector, call, join, lesser, math, primitive, shuffle, splat


def _add_column(builder: Any, kind: type, total: Any, x: Any, c: Any) -> Any:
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
    pack, count = 32 // bits, total.type.count
    instruction = cpu.BYTE_DOT if bits == 8 else cpu.WORD_DOT
    if instruction is None:  # the same sums, slowly, so that any CPU can test either width
        codes, wide = (ir.VectorType(ir.IntType(bits), count * pack), ir.VectorType(I32, count * pack))
        widen = builder.zext if bits == 8 and cpu.BYTE_BIAS else builder.sext
        x, y = (widen(builder.bitcast(panel, codes), wide), builder.sext(builder.bitcast(row, codes), wide))
        products = builder.mul(x, y)
        for j in range(pack):
            total = builder.add(total, shuffle(builder, products, products, range(j, count * pack, pack)))
        return total
    name, lanes = instruction
    codes, parts = ir.VectorType(ir.IntType(bits), lanes * pack), []
    for j in range(0, count, lanes):
        t, x, y = (shuffle(builder, v, v, range(j, j + lanes)) for v in (total, panel, row))
        x, y = builder.bitcast(x, codes), builder.bitcast(y, codes)
        if bits == 8:
            parts.append(call(builder, name, t.type, t, x, y))
        else:
            parts.append(builder.add(t, call(builder, name, t.type, x, y)))
    return join(builder, parts)


def _loop(builder: Any, add: Any, totals: list[Any], lanes: Any, points: list[Any], depth: Any) -> list[Any]:
    """Fold `depth` vectors at `lanes` with the scalars at each of `points`."""
    llvm_type = totals[0].type
    slots = [cgutils.alloca_once_value(builder, total) for total in totals]
    lanes = builder.bitcast(lanes, llvm_type.as_pointer())
    points = [builder.bitcast(point, llvm_type.element.as_pointer()) for point in points]
    with cgutils.for_range(builder, depth) as column:
        x = read(builder, builder.gep(lanes, [column.index]), llvm_type)
        for slot, point in zip(slots, points, strict=True):
            c = splat(builder, builder.load(builder.gep(point, [column.index])), llvm_type.count)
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


def _score(
    context: Any,
    builder: Any,
    kind: Any,
    lanes: Any,
    llvm_type: Any,
    points: Any,
    rows: list[Any],
    totals: list[Any],
) -> list[Any]:
    d = builder.extract_value(context.make_array(llvm_type)(context, builder, points).shape, 1)
    pointers = [address(context, builder, llvm_type, points, builder.mul(row, d)) for row in rows]
    return _loop(
        builder, lambda *x: _add_column(builder, kind.instance_class, *x), totals, lanes, pointers, d
    )


@primitive
def score_tile(_: Any, kind: Any, tile: Any, points: Any, first: Any, starts: Any) -> Any:
    """Score a (d, TILE_ROWS) tile against the block of `points` (k, d) from `first` on.

    The last point stands in for any past the end. Totals begin at `starts[j]`, or 0 for None.
    """
    result = types.UniTuple(Vector(tile.dtype, cpu.TILE_ROWS), cpu.POINTS_AT_ONCE * 32 // tile.dtype.bitwidth)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        k = builder.extract_value(context.make_array(points)(context, builder, args[2]).shape, 0)
        numbers = [builder.add(args[3], I64(j)) for j in range(result.count)]
        totals = [context.get_value_type(result.dtype)(None)] * result.count
        if starts != types.none:
            firsts = [builder.load(address(context, builder, starts, args[4], j)) for j in numbers]
            totals = [splat(builder, start, cpu.TILE_ROWS) for start in firsts]
        rows = [lesser(builder, j, builder.sub(k, I64(1))) for j in numbers]
        lanes = address(context, builder, tile, args[1], I64(0))
        return context.make_tuple(
            builder, result, _score(context, builder, kind, lanes, points, args[2], rows, totals)
        )

    assert points.dtype == tile.dtype
    return result(kind, tile, points, types.intp, starts), emit


@primitive
def fold(typing: Any, step: Any, scores: Any, first: Any, state: Any, extra: Any) -> Any:
    """`state = step(score, number, state, extra)` for each score, numbered from `first`.

    LLVM would not unroll such a loop, and would pick each score through a jump table.
    """
    signature = typing.resolve_function_type(step, (scores.dtype, types.int32, state, extra), {})

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        function, value = context.get_function(step, signature), args[3]
        for j in range(scores.count):
            number = builder.trunc(builder.add(args[2], I64(j)), I32)
            value = function(builder, (builder.extract_value(args[1], j), number, value, args[4]))
        return value

    return state(step, scores, types.intp, state, extra), emit


def _listed(context: Any, builder: Any, llvm_type: Any, array: Any, at: Any, count: int) -> list[Any]:
    first = address(context, builder, llvm_type, array, at)
    return [builder.sext(builder.load(builder.gep(first, [I64(j)])), I64) for j in range(count)]


@primitive
def score_listed(_: Any, kind: Any, tiles: Any, number: Any, points: Any, which: Any, at: Any) -> Any:
    """Score `tiles[number]` against the four points listed in `which` from `at` on."""
    result = types.UniTuple(Vector(tiles.dtype, cpu.TILE_ROWS), 4)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lines = builder.extract_value(context.make_array(tiles)(context, builder, args[1]).shape, 1)
        lanes = address(
            context, builder, tiles, args[1], builder.mul(args[2], builder.mul(lines, I64(cpu.TILE_ROWS)))
        )
        rows = _listed(context, builder, which, args[4], args[5], 4)
        zeros = [context.get_value_type(result.dtype)(None)] * 4
        return context.make_tuple(
            builder, result, _score(context, builder, kind, lanes, points, args[3], rows, zeros)
        )

    return result(kind, tiles, types.intp, points, which, types.intp), emit


@primitive
def score_panel(_: Any, panels: Any, number: Any, codes: Any, rows: Any, at: Any, out: Any) -> Any:
    """Store the products of one of `panels` (P, words, PANEL) with the `codes` of PANEL_ROWS `rows`."""
    result = types.UniTuple(Vector(types.int32, cpu.PANEL), cpu.PANEL_ROWS)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = builder.extract_value(context.make_array(panels)(context, builder, args[0]).shape, 1)
        width = builder.extract_value(context.make_array(codes)(context, builder, args[2]).shape, 1)
        offset = builder.mul(args[1], builder.mul(words, I64(cpu.PANEL)))
        numbers = _listed(context, builder, rows, args[3], args[4], result.count)
        pointers = [address(context, builder, codes, args[2], builder.mul(i, width)) for i in numbers]
        zeros = [context.get_value_type(result.dtype)(None)] * result.count
        lanes = address(context, builder, panels, args[0], offset)
        totals = _loop(
            builder, lambda *x: _add_codes(builder, codes.dtype.bitwidth, *x), zeros, lanes, pointers, words
        )
        for j, total in enumerate(totals):
            pointer = address(context, builder, out, args[5], I64(j * cpu.PANEL))
            builder.store(total, builder.bitcast(pointer, total.type.as_pointer()), align=1)

    return types.none(panels, types.intp, codes, rows, types.intp, out), emit


@primitive
def add_gap(_: Any, kind: Any, total: Any, gap: Any) -> Any:
    """Fold a vector of differences into `total`. For products this sums their squares."""
    llvm_type = Squares if kind.instance_class is Products else kind.instance_class
    return total(kind, total, total), lambda _c, b, _s, x: _add_column(
        b, llvm_type, x[1], x[2], x[2].type(None)
    )


@primitive
def is_squared(_: Any, kind: Any) -> Any:
    """Whether the kind gives the square of a distance."""
    answer = kind.instance_class is not Absolutes
    return types.boolean(kind), lambda context, *_: context.get_constant(types.boolean, answer)


@primitive
def is_product(_: Any, kind: Any) -> Any:
    answer = kind.instance_class is Products
    return types.boolean(kind), lambda context, *_: context.get_constant(types.boolean, answer)
