"""Hashes that are the same in every process, for the fingerprints of data."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

import numpy as np


def digests(items: Iterable[object]) -> np.ndarray:
    """A 64-bit hash of each item's `ascii` text."""
    words = (hashlib.sha256(ascii(item).encode()).digest()[:8] for item in items)
    return np.frombuffer(b"".join(words), np.uint64)


def scrambled(words: np.ndarray) -> np.ndarray:
    """Mix each 64-bit word, so that every bit of the result depends on all of its bits."""
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return words
