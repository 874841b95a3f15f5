"""Names for the arrays that strategies and studies pass about."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Seeds = NDArray[np.uint64]
