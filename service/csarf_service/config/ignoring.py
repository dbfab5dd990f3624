"""Which features a model's `ignore` leaves out."""

import difflib
import fnmatch
from collections.abc import Sequence

from csarf.profiles.names import JOIN


def ignored(patterns: Sequence[str], features: Sequence[str], entities: Sequence[str]) -> set[str]:
    """A name matches in any letter case, and `*` stands for any text.

    >>> sorted(ignored(["Age", "card_*"], ["age", "amount", "card_count_1h"], ["card"]))
    ['age', 'card_count_1h']
    """
    found = {name for pattern in patterns for name in _matches(pattern, features, entities)}
    if len(found) == len(features):
        raise ValueError("leaves no feature to learn from")
    return found


def _matches(pattern: str, features: Sequence[str], entities: Sequence[str]) -> list[str]:
    if pattern in features:
        return [pattern]
    wanted = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
    if names := [name for name in features if fnmatch.fnmatchcase(name.casefold(), wanted)]:
        return names
    if pattern in entities:
        advice = f' (for the profile of that entity, write "{pattern.replace(JOIN, "_")}_*")'
    else:
        close = difflib.get_close_matches(pattern, features, n=1)
        advice = f" (did you mean {close[0]})" if close else ""
    raise ValueError(f"lists {pattern!r}, which isn't a feature{advice}")
