"""Text for each of many rows, put together from pieces."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.events import binary_array
from ptrace_tui.format.kernels import indexes_of

T = TypeVar("T")
U = TypeVar("U")


class Varied(NamedTuple, Generic[T]):
    """A column, as its distinct values and each row's index among them."""

    values: Sequence[T]
    indexes: NDArray[Any]

    def map(self, make: Callable[[T], U]) -> "Varied[U]":
        return Varied(list(map(make, self.values)), self.indexes)

    def piece(self, texts: list[str]) -> "Piece":
        """Given a text for each of the values."""
        is_constant = texts[0] == texts[-1] and texts.count(texts[0]) == len(texts)
        return texts[0] if is_constant else Varied(texts, self.indexes)

    def shown(self, show: Callable[[T], str]) -> "Piece":
        return self.piece(list(map(show, self.values)))


Piece = str | Varied[str] | list[str]  # the same in every row, one of a few, or each row's own


def varied(column: NDArray[Any]) -> Varied[int]:
    return Varied(*distinct(column))


def alike_in(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """One row for each distinct combination of these numbers, and each row's index among them."""
    differing = [column for column in columns if (column != column[0]).any()]
    if not differing:
        return np.zeros(1, np.intp), np.zeros(len(columns[0]), np.intp)
    table = np.stack(differing, axis=1, dtype=np.uint64, casting="unsafe")
    indexes = indexes_of(binary_array(table.data, np.arange(len(table) + 1) * table[0].nbytes))
    examples = np.empty(int(indexes.max()) + 1, np.intp)
    examples[indexes] = np.arange(len(indexes))
    return examples, indexes


def _of_each_row(piece: Piece, count: int) -> Iterable[str]:
    if isinstance(piece, Varied):
        texts: list[str] = np.array(piece.values, object).take(piece.indexes).tolist()
        return texts
    return repeat(piece, count) if isinstance(piece, str) else piece


def joined(pieces: Iterable[Piece], count: int) -> list[str]:
    fewer: list[Piece] = [""]
    for piece in pieces:
        if isinstance(piece, str) and isinstance(fewer[-1], str):
            fewer[-1] += piece
        else:
            fewer.append(piece)
    return list(map("".join, zip(*(_of_each_row(piece, count) for piece in fewer), strict=True)))


def _lengths(texts: Sequence[str]) -> NDArray[np.intp]:
    return np.fromiter(map(len, texts), np.intp, len(texts))


def padding(pieces: Iterable[Piece], width: int, count: int) -> Piece:
    """The spaces that make them so wide at least."""
    missing = np.full(count, width)
    for piece in pieces:
        if isinstance(piece, Varied):
            missing -= _lengths(piece.values).take(piece.indexes)
        else:
            missing -= len(piece) if isinstance(piece, str) else _lengths(piece)
        if missing.max() <= 0:
            return ""
    return Varied([" " * spaces for spaces in range(width + 1)], np.maximum(missing, 0))


def listed(pieces: list[Piece], comma: str, count: int) -> list[Piece]:
    """Items that each begin with a comma, or are empty, without the first comma."""
    first, *rest = [piece for piece in pieces if piece] or [""]
    if isinstance(first, str):
        return [first.removeprefix(comma), *rest]
    if isinstance(first, Varied) and all(first.values):
        return [first._replace(values=[text[len(comma) :] for text in first.values]), *rest]
    return [[text[len(comma) :] for text in joined(pieces, count)]]


def decimal(numbers: NDArray[Any]) -> Piece:
    return varied(numbers).shown(str)
