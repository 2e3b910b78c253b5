"""Names for the kinds of array that the package passes around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

# An array, a number, or anything that follows NumPy's protocols, such as a scene's formula.
Numeric = Any
