"""Which of a message's fields to read, and what each is for."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from csarf_service.core.decode import forms

# `any` is for a field that is only looked at, and so is never refused.
Role = Literal["number", "text", "time", "label", "any"]


class Fields:
    """Roles by path, and the role of `every` other field, if those are read too."""

    def __init__(
        self,
        roles: Mapping[str, Role],
        every: Role | None = None,
        has_envelope: bool = False,
        doubted_label: object = None,
    ) -> None:
        self.every, self.takes_all, self.has_envelope = every, every is not None, has_envelope
        self.doubted_label = doubted_label  # means "no label" where it may just be a default
        self.roles = {path.casefold(): role for path, role in roles.items()}
        self.parents = {path[:at] for path in self.roles for at, c in enumerate(path) if c == "."}


KEY_FIELDS = Fields({}, every="text")


class Selection(NamedTuple):
    """One place in a message. Its value goes into the row under `path`, as one dotted key."""

    fields: Fields
    path: str = ""
    is_in_envelope: bool = False

    def child(self, name: str) -> "Selection":
        return self._replace(path=f"{self.path}.{name}" if self.path else name)

    def row_within(self) -> "Selection | None":
        """For the row that a change event carries, where paths start again."""
        is_row = self.fields.has_envelope and self.path == "after" and not self.is_in_envelope
        return Selection(self.fields, "", True) if is_row else None

    @property
    def role(self) -> Role | None:
        """Debezium's markers are always read, so that a delete is never taken for a payment."""
        otherwise = "any" if self.path in forms.MARKER_KEYS else self.fields.every
        return self.fields.roles.get(self.path.casefold(), otherwise) if self.path else None

    @property
    def is_parent(self) -> bool:
        return self.fields.takes_all or self.path.casefold() in self.fields.parents

    @property
    def may_hold_json(self) -> bool:
        """Debezium sends a json column as text, which a path may lead into."""
        return self.fields.has_envelope and self.role is None and self.is_parent

    @property
    def is_read(self) -> bool:
        return self.role is not None or self.is_parent

    @property
    def shows_object(self) -> bool:
        """Whether an object here leaves `{}`, for the later check that refuses or recognises it."""
        return self.path in forms.MARKER_KEYS or self.role not in (None, "any")
