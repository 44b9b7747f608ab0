"""Rounding numpy arrays to a dtype. The result holds those values in float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def rounded(x: Any, dtype: str) -> NDArray[Any]:
    """To float32, and then to the dtype, as torch casts. Ties go to the even neighbour."""
    single = np.asarray(x, np.float32)
    if dtype == "bf16":  # its top 16 bits. ml_dtypes would take longer to load than an audit takes
        bits = single.view(np.uint32)
        kept = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
        return np.asarray(kept).view(np.float32)
    return single.astype(np.float16).astype(np.float32) if dtype == "fp16" else single
