"""The bounded cache of scores."""

from bnscore.scorer.cache import BoundedCache


def test_the_cache_forgets_what_was_used_longest_ago():
    cache = BoundedCache()
    cache.capacity = 2
    cache.put("a", 1), cache.put("b", 2), cache.get("a"), cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
