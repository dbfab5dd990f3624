"""A long list of cards or the like, at eight bytes a value."""

import bisect
import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_BLANK = hashlib.blake2s(digest_size=8)


class ValueList:
    """Holds digests. Among ten million, one transaction in two trillion is matched by mistake."""

    def __init__(self, digests: NDArray[np.uint64]) -> None:
        self._digests = digests  # sorted
        self._view = digests.data  # quicker than numpy for one value

    @classmethod
    def of(cls, texts: Iterable[str]) -> "ValueList":
        digests = np.fromiter(map(_digest, texts), np.uint64)
        digests.sort()
        return cls(digests)

    def __contains__(self, text: str) -> bool:
        at = bisect.bisect_left(self._view, digest := _digest(text))
        return at < len(self._view) and self._view[at] == digest

    def __len__(self) -> int:
        return len(self._digests)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueList) and np.array_equal(self._digests, other._digests)

    def __hash__(self) -> int:
        return len(self)

    def __reduce__(self) -> tuple[type["ValueList"], tuple[NDArray[np.uint64]]]:
        return ValueList, (self._digests,)

    def __repr__(self) -> str:
        return f"<{len(self):,} values>"


def _digest(text: str) -> int:
    hasher = _BLANK.copy()  # quicker than reading the arguments again
    hasher.update(text.encode(errors="surrogatepass"))
    return int.from_bytes(hasher.digest())
