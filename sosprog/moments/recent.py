"""A cache for large arrays that are computed from a solve's moments."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Found = TypeVar("Found")


def keeping_recent(count: int) -> Callable[[Callable[..., Found]], Callable[..., Found]]:
    """As `lru_cache(count)`, but the cache is emptied when a first argument is no longer in use.

    So it keeps no solve alive, and its memory does not grow with the number of results. Callers
    must not change what they receive.
    """

    def decorate(function: Callable[..., Found]) -> Callable[..., Found]:
        @functools.lru_cache(count)
        def cached(owner: weakref.ref[Any], *rest: Hashable) -> Found:
            return function(owner(), *rest)

        @functools.wraps(function)
        def call(owner: object, *rest: Hashable) -> Found:
            return cached(weakref.ref(owner, lambda _: cached.cache_clear()), *rest)

        return call

    return decorate
