"""The live service. `running` starts it, and `core` holds it together.

A frame passes through `intake`, `roster`, `stream`, `scheduler` and `workers`. Nothing here but the
worker's own process imports numba.
"""
