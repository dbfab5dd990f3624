"""Refusing rows whose names aren't the model's: they would be scored as if values were missing."""

from collections.abc import Collection, Hashable
from itertools import islice

import numpy as np

from csarf.errors import InputError

_MAX_LISTED, _MAX_NAME_LENGTH = 10, 40


def check_names(names: Collection[Hashable], known: Collection[Hashable]) -> None:
    """Refuse names that share none with a model's, or that spell one in another letter case."""
    if not known:
        return
    unknown = [name for name in names if name not in known]
    if len(unknown) == len(names):
        raise no_known_features(names, known)
    if not unknown or len(names) - len(unknown) == len(known):
        return
    given = set(names)
    absent = {k.casefold(): k for k in known if isinstance(k, str) and k not in given}
    for name in unknown:
        if isinstance(name, str) and (meant := absent.get(name.casefold())):
            raise InputError(
                f"The input has {_quoted(name)} where the model has {_quoted(meant)}. "
                "Rename it, since letter case counts."
            )


def no_known_features(
    names: Collection[Hashable],
    known: Collection[Hashable],
    advice: str = "Use the model's names, in the same letter case.",
) -> InputError:
    return InputError(
        f"The input has none of the model's features. It has {_listed(names)}, and the model has "
        f"{_listed(known)}. {advice}"
    )


def _listed(names: Collection[Hashable]) -> str:
    text = ", ".join(map(_quoted, islice(names, _MAX_LISTED))) or "no names"
    n_more = len(names) - _MAX_LISTED
    return f"{text} and {n_more:,} more" if n_more > 0 else text


def _quoted(name: Hashable) -> str:
    text = repr(name.item() if isinstance(name, np.generic) else name)
    return text if len(text) <= _MAX_NAME_LENGTH else f"{text[:_MAX_NAME_LENGTH]}..."
