"""Parses JSON's matrices a row at a time: as Python's lists they take ten times their text."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import orjson

from foldlight_core.base.arrays import Floats

_SMALL_BYTES = 1 << 18
"""Below this the lists take little memory, and the search for matrices is not worth its time."""
# No text, object, list, true or false is in a row; orjson checks the rest.
_ROW = rb'\[[^\]\["{tf]*+\]'
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(
    rb'(?:[^"\[]++|%b)++|(?P<matrix>\[\s*+%b(?:\s*+,\s*+%b)*+\s*+\])' % (_STRING, _ROW, _ROW),
    re.DOTALL,
)


@dataclass(frozen=True)
class MatrixJson:
    """A document in which `[[0]]`, `[[1]]` and so on stand for its matrices of numbers."""

    document: Any
    matrices: list[Floats]

    @classmethod
    def parse(cls, content: bytes) -> Self:
        if len(content) < _SMALL_BYTES:
            return cls(orjson.loads(content), [])
        pieces, position = [], 0
        matrices: list[Floats] = []
        try:
            for token in _TOKEN.finditer(content):
                if token.lastgroup and (matrix := _numbers(content, *token.span())) is not None:
                    pieces += [content[position : token.start()], b"[[%d]]" % len(matrices)]
                    position = token.end()
                    matrices.append(matrix)
            return cls(orjson.loads(b"".join([*pieces, content[position:]])), matrices)
        except orjson.JSONDecodeError:
            # This raises again, with the fault's place in the whole text.
            return cls(orjson.loads(content), [])

    def resolve(self, value: object) -> object:
        """The matrix that a value of the document stands for, or else the value."""
        match value:
            case [[int(index)]] if self.matrices and not isinstance(index, bool):
                return self.matrices[index]
        return value


def _numbers(content: bytes, start: int, end: int) -> Floats | None:
    """(rows, numbers), NaN for null. None if the rows differ in length."""
    n_rows = content.count(b"[", start, end) - 1
    position = start + 1
    for index in range(n_rows):
        opening = content.index(b"[", position)
        position = content.index(b"]", opening) + 1
        row = orjson.loads(content[opening:position])
        if index == 0:
            if n_rows * len(row) > end - start:
                return None
            matrix = np.empty((n_rows, len(row)))
        if len(row) != matrix.shape[1]:
            return None
        matrix[index] = row
    return matrix
