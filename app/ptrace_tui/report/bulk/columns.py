"""Text for each of many rows, put together from pieces."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.events import binary_array
from ptrace_tui.format.kernels import indexes_of

T = TypeVar("T")
U = TypeVar("U")

Piece = str | list[Any]  # the same in every row, or a text or a number for each


class Varied(NamedTuple, Generic[T]):
    """A column, as its distinct values and each row's index among them."""

    values: list[T]
    indexes: NDArray[Any]

    def map(self, make: Callable[[T], U]) -> "Varied[U]":
        return Varied(list(map(make, self.values)), self.indexes)

    def piece(self, texts: Sequence[str]) -> Piece:
        """Given a text for each of the values."""
        if texts.count(texts[0]) == len(texts):
            return texts[0]
        found: list[str] = np.array(texts, object).take(self.indexes).tolist()
        return found

    def shown(self, show: Callable[[T], str]) -> Piece:
        return self.piece(list(map(show, self.values)))


def varied(column: NDArray[Any]) -> Varied[int]:
    return Varied(*distinct(column))


def alike_in(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """One row for each distinct combination of these numbers, and each row's index among them."""
    table = np.stack([column.astype(np.uint64, copy=False) for column in columns], axis=1)
    bounds = np.arange(len(table) + 1) * table[0].nbytes
    indexes = indexes_of(binary_array(table.data, bounds))
    examples = np.empty(int(indexes.max()) + 1, np.intp)
    examples[indexes] = np.arange(len(indexes))
    return examples, indexes


def joined(pieces: Iterable[Piece], count: int) -> list[str]:
    template, columns = "", []
    for piece in pieces:
        if isinstance(piece, str):
            template += piece.replace("%", "%%")
        else:
            template += "%s"
            columns.append(piece)
    if not columns:
        return [template % ()] * count
    return list(map(template.__mod__, zip(*columns, strict=True)))


def listed(pieces: list[Piece], comma: str, count: int) -> list[Piece]:
    """Items that each begin with a comma, or are empty, without the first comma."""
    pieces = [piece for piece in pieces if piece]
    if not pieces:
        return []
    if isinstance(pieces[0], str):
        return [pieces[0].removeprefix(comma), *pieces[1:]]
    return [[text[len(comma) :] for text in joined(pieces, count)]]
