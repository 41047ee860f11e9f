"""The labels of one column that may be one state, spelled in several ways."""

from __future__ import annotations

from collections.abc import Hashable

from bnscore.schema.profile import MAX_CATEGORIES, Profile
from bnscore.tables.labels import meaning


def variants_of(profile: Profile) -> list[list[str]]:
    if profile.is_typed_number or profile.n_distinct > 10 * MAX_CATEGORIES:
        return []
    groups: dict[Hashable, list[str]] = {}
    for label in profile.labels:
        groups.setdefault(meaning(label), []).append(label)
    return [group for group in groups.values() if len(group) > 1]
