"""Attributes that are computed once."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached = functools.cached_property
else:

    class cached(functools.cached_property):
        """Without Python 3.11's lock, which is slow, is shared by all instances, and may be held at a fork."""

        def __get__(self, instance: object, _: type | None = None) -> object:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
