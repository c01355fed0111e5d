"""Numba functions over plain, clean arrays. Only `simd` touches LLVM.

Words that all of them use:

- The *frame* is a shift and a power of two that bring the data into float32's comfortable range.
- A *lane* is one place in a vector. A *tile* is TILE_ROWS rows, one to a lane. A *span* of columns
  is SPAN of them.
- A *score* is what a `DistanceKind` makes of two points. It has the order of their distance.
- A *screen* labels rows in cheap arithmetic with a proven error bound. A row whose label it cannot
  prove is *in doubt*, and goes to the definition in `nearest.py`.
- *Picks* are row numbers. An empty array of them stands for every row.

An index is often cast to an unsigned type, which spares Numba's test for a negative one.
"""
