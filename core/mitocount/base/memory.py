"""Living under `ulimit -v`, as some clusters set it."""

import ctypes
import os
import sys
from functools import cache

from mitocount.base.errors import MitocountError

_GB = 10**9
_LEAST_BYTES, _ROOMY_BYTES = 1 * _GB, 8 * _GB
_M_ARENA_MAX = -8


@cache
def is_tight() -> bool:
    return _limit_bytes() < _ROOMY_BYTES


def _limit_bytes() -> float:
    if sys.platform != "linux":
        return float("inf")
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return float("inf") if limit == resource.RLIM_INFINITY else limit


def fit_address_limit() -> None:
    """Before NumPy loads: OpenBLAS reserves space for each core, and retries for ever if it cannot."""
    if not is_tight():
        return
    if _limit_bytes() < _LEAST_BYTES:
        cause = (
            f"it limits this process to {_limit_bytes() / _GB:.1f} GB, which its libraries alone would fill"
        )
        raise MitocountError("ulimit -v", cause, "Allow at least 2 GB")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # or each thread reserves 64 MB
