"""Hashes that are the same in every process, for the fingerprints of data."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

import numpy as np


def digests(items: Iterable[object]) -> np.ndarray:
    words = (hashlib.sha256(ascii(item).encode()).digest()[:8] for item in items)
    return np.frombuffer(b"".join(words), np.uint64)


def scrambled(words: np.ndarray) -> np.ndarray:
    """64-bit words, with every bit depending on all the others."""
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return words
