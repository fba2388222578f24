"""The compiled loops. Each module opens with its idea and its layout.

Indices are cast to `uintp` in hot loops, which spares Numba's test for negative ones.
"""
