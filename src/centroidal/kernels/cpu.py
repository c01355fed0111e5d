"""The shape of a tile on the CPU that Numba compiles for."""

import platform

from numba.core import config
from numba.core.codegen import get_host_cpu_features

_flags = getattr(config, "CPU_FEATURES", None)
if _flags is None:
    _flags = get_host_cpu_features()
FEATURES = frozenset(flag[1:] for flag in _flags.split(",") if flag.startswith("+"))
X86 = platform.machine().lower() in ("x86_64", "amd64")

# REGISTER        float32 lanes in one register
# TILE_ROWS       rows in a tile, one to a lane
# POINTS_AT_ONCE  float32 points scored at once against a tile; the totals fill half of the registers
# PANEL_ROWS      rows scored at once against a panel of integer codes
if "avx512bw" in FEATURES:
    REGISTER = 16
    TILE_ROWS = 32
    POINTS_AT_ONCE = 8
    PANEL_ROWS = 10
elif "avx" in FEATURES:
    REGISTER = 8
    TILE_ROWS = 16
    POINTS_AT_ONCE = 4
    PANEL_ROWS = 5
elif X86:
    REGISTER = 4
    TILE_ROWS = 8
    POINTS_AT_ONCE = 4
    PANEL_ROWS = 2
else:
    REGISTER = 4
    TILE_ROWS = 16
    POINTS_AT_ONCE = 4
    PANEL_ROWS = 5

PANEL = 16  # centers in a panel; larger groups have looser bounds, smaller ones idle lanes
SPAN = 8  # columns handled at once along a row

# The instruction that adds four 8-bit products to each 32-bit lane, and its number of lanes.
BYTE_DOT: tuple[str, int] | None = None
if {"avx512vnni", "avx512bw"} <= FEATURES:
    BYTE_DOT = "llvm.x86.avx512.vpdpbusd.512", 16
elif "avxvnni" in FEATURES:
    BYTE_DOT = "llvm.x86.avx512.vpdpbusd.256", 8
elif "dotprod" in FEATURES:
    BYTE_DOT = "llvm.aarch64.neon.sdot.v4i32.v16i8", 4

# x86's 8-bit product takes one side unsigned, so panels are stored with this added.
BYTE_BIAS = 128 if X86 else 0

# The same for two 16-bit products, which every x86 CPU has.
WORD_DOT: tuple[str, int] | None = None
if "avx512bw" in FEATURES:
    WORD_DOT = "llvm.x86.avx512.pmaddw.d.512", 16
elif "avx2" in FEATURES:
    WORD_DOT = "llvm.x86.avx2.pmadd.wd", 8
elif X86:
    WORD_DOT = "llvm.x86.sse2.pmadd.wd", 4
