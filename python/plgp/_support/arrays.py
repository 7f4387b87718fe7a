"""Names for the kinds of array that modules pass around."""

import numpy as np
from numpy.typing import NDArray

#: Instructions. The last axis is (opcode, target register, first operand, second operand).
Code = NDArray[np.uint32]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
