"""Those of Arrow's compute functions that every run needs.

An array's own methods import `pyarrow.compute`, which takes as long as pyarrow itself: it writes a
wrapper and a docstring for each function. These go by the extension module behind it.
"""

from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow._compute import call_function

A = TypeVar("A", bound="pa.Array[Any]")


def _call(name: str, *arguments: Any) -> Any:
    return call_function(name, list(arguments))


def numbers(values: NDArray[Any]) -> "pa.Array[Any]":
    """A view. `pa.array` would import numpy's masked arrays, to see that this is none."""
    buffers: list[Any] = [None, pa.py_buffer(np.ascontiguousarray(values).data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def taken(values: A, indexes: NDArray[Any]) -> A:
    return cast(A, _call("take", values, numbers(indexes)))


def unique(values: A) -> A:
    return cast(A, _call("unique", values))


def encoded(values: "pa.Array[Any]") -> tuple[list[Any], NDArray[Any]]:
    """The distinct values, and each value's index among them."""
    found = _call("dictionary_encode", values)
    return found.dictionary.to_numpy(zero_copy_only=False).tolist(), found.indices.to_numpy()


def indexes_of(values: "pa.Array[Any]") -> NDArray[Any]:
    """As `encoded`, without the values."""
    found: NDArray[Any] = _call("dictionary_encode", values).indices.to_numpy()
    return found


def concatenated(first: pa.BinaryArray, second: pa.BinaryArray) -> pa.BinaryArray:
    """Value by value."""
    return cast(pa.BinaryArray, _call("binary_join_element_wise", first, second, b""))
