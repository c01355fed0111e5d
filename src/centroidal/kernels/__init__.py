"""Numba functions over plain, clean arrays. Only `simd` touches LLVM."""
