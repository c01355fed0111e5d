"""Explicit LLVM vectors for Numba. LLVM splits each over the registers that the CPU has."""
