"""Names for the array types that recur."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Whole = Any  # an integer in compiled code, where its width and sign are chosen for speed
