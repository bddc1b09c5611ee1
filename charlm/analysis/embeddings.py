"""Embedding tables as maps, neighbours and similarities. A table is (N, C): a row for each token or position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from charlm.data.codec import Codec


@dataclass(frozen=True)
class Map:
    points: np.ndarray  # (N, 2)
    share: float  # of the table's variance that the plane holds


def principal_plane(table: np.ndarray) -> np.ndarray:
    """(C, 2): the two directions in which the rows differ most."""
    directions = np.linalg.svd(table - table.mean(0), full_matrices=False).Vh[:2].T
    largest = directions[np.abs(directions).argmax(0), np.arange(directions.shape[1])]
    return _two_columns(directions * np.sign(largest))  # an SVD leaves the signs to chance


def align(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """Turn or mirror the points to lie as near as they can to the others. No distance between them changes."""
    u, _, vh = np.linalg.svd(points.T @ onto)
    return points @ u @ vh


def maps(tables: Sequence[np.ndarray], one_plane: bool = False) -> list[Map]:
    """A map of each snapshot: in its own principal plane, aligned with the next one's, or in the plane of the last."""
    if tables[0].shape[1] <= 2:
        return [Map(_two_columns(table), 1.0) for table in tables]
    last_plane = principal_plane(tables[-1])
    result: list[Map] = []
    for table in reversed(tables):
        centred = table - table.mean(0)
        points = centred @ (last_plane if one_plane else principal_plane(table))
        if result and not one_plane:
            points = align(points, result[-1].points)
        variance = np.square(centred).sum()
        result.append(Map(points, float(np.square(points).sum() / variance) if variance else 1.0))
    return result[::-1]


def cosine(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(N, M): 1 where two vectors point the same way, 0 at right angles and for a vector of zeros."""
    a, b = (each / np.linalg.norm(each, axis=1, keepdims=True).clip(min=1e-30) for each in (rows, columns))
    return a @ b.T


def neighbours(table: np.ndarray, token: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The other rows most similar to this one, nearest first, and their cosine similarity."""
    return nearest_to(table, table[token], count, but=[token])


def nearest_to(table: np.ndarray, vector: np.ndarray, count: int, but: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The same for any vector. It makes no copy of the table."""
    lengths = np.sqrt(np.einsum("nc,nc->n", table, table)).clip(min=1e-30)
    similarity = table @ (vector / max(np.linalg.norm(vector), 1e-30)) / lengths
    order = np.argsort(-similarity, kind="stable")
    nearest = order[~np.isin(order, but)][:count]
    return nearest, similarity[nearest]


def word_tokens(codec: Codec, word: str) -> list[int]:
    """A word as it stands inside a sentence, which for most tokenizers is with the space before it."""
    ids = codec.encode(f" {word}" if codec.knows(" ") and word[:1].isalnum() else word)
    return ids[1:] if len(ids) > 1 and codec.token_bytes(ids[0]) == b" " else ids


def _two_columns(table: np.ndarray) -> np.ndarray:
    return np.pad(table, ((0, 0), (0, 2 - table.shape[1])))
