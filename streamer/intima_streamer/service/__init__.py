"""The live service. A frame passes through `intake`, `streams`, `scheduler`, `workers` and `core`.

Nothing here but the worker's own process imports numba.
"""
