"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Outcomes = NDArray[Any]  # Positions of classes, or numbers.
Mask = NDArray[np.bool_]
Bits = NDArray[np.uint64]
