"""Every config key outside [kafka], with its type, default and rules."""

import functools
import ipaddress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from csarf.decisions import fields as rule_fields
from csarf.decisions.policy import SAVINGS, Prices
from csarf.engine.join.precedence import MOST_SOURCES
from csarf.forest.catalog import CALIBRATED_NAMES, DEFAULT_NAME, parameters_of
from csarf.forest.parameters import OBJECTIVES, Parameters
from csarf.inputs.features import Feature
from csarf.inputs.labels import Classes, Label, same
from csarf.profiles.names import DEFAULT_MAX_ENTITIES, check_entities, feature_names, fields_of
from csarf_service.config.broker import Kafka
from csarf_service.config.ignoring import ignored
from csarf_service.config.registry import SchemaRegistry
from csarf_service.config.rules import Rule, compile_rules
from csarf_service.config.values import (
    AS_LIST,
    DAY,
    Duration,
    Key,
    Keys,
    Name,
    Names,
    Section,
    require_distinct,
)

Role = Literal["all", "scorer", "learner"]

ModelId = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,64}$")]

CHAMPION = "champion"  # the id of a model that hasn't been given one
ANALYST = "analyst"  # the source of a verdict on the page
MOST_RECENT_IDS = 50_000_000
_MOST_ROWS = 2_000_000_000  # the ledger's index numbers its rows in 32 bits
# Each request needs these.
_entity_fields, _profile_features = functools.cache(fields_of), functools.cache(feature_names)


class Schema(Section):
    id: Name = "id"
    label: Name = "label"
    positive: Label | None = None
    negative: Label | None = None
    unlabelled: Label | None = None
    time: Name | None = None
    amount: Name | None = None
    numeric: Names = ()
    categorical: Names = ()
    entities: Names = ()
    required: Names = ()
    paths: dict[Name, Name] = Field(default_factory=dict)
    id_from_key: bool = False
    envelope: Literal["debezium"] | None = None

    def path_of(self, name: str) -> str:
        """Where a transaction's message has this field."""
        return self.paths.get(name, name)

    @property
    def classes(self) -> Classes:
        return Classes(self.negative, self.positive)

    @property
    def features(self) -> tuple[str, ...]:
        """Those that a message brings."""
        return self.numeric + self.categorical

    @property
    def entity_fields(self) -> tuple[str, ...]:
        return _entity_fields(self.entities)

    @property
    def columns(self) -> tuple[str, ...]:
        """All the features that a transaction is scored with: its own, and then its profiles'."""
        return self.features + _profile_features(self.entities)

    @property
    def kinds(self) -> list[Feature]:
        return [Feature(name, name in self.categorical) for name in self.columns]

    @property
    def readable(self) -> list[rule_fields.Field]:
        """What rules may read. A field that is both an entity and a category has its exact text."""
        kinds: dict[str, rule_fields.Kind] = dict.fromkeys(self.numeric, "number")
        kinds |= dict.fromkeys(self.categorical, "category")
        kinds |= dict.fromkeys(self.entity_fields, "entity")
        kinds[self.id] = "id"
        profiles = [rule_fields.Field(n, "number") for n in _profile_features(self.entities)]
        return [*map(rule_fields.Field._make, kinds.items()), rule_fields.SCORE, *profiles]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.features:
            raise ValueError("list at least one feature under numeric or categorical")
        check_entities(self.entities, self.features)
        only_entities = [name for name in self.entity_fields if name not in self.categorical]
        roles = self.id, self.label, *filter(None, [self.time]), *self.features, *only_entities
        require_distinct(list(roles), "field")
        for name in self.paths:
            if name not in roles:
                raise ValueError(f"paths has {name!r}, which isn't one of the schema's fields")
        require_distinct(list(map(self.path_of, roles)), "path")
        for name in self.required:
            if name not in roles or name == self.label:
                raise ValueError(
                    f"required lists {name!r}, which isn't a feature, entity, id or time"
                )
        if self.amount is not None and self.amount not in self.numeric:
            raise ValueError(f"the amount, {self.amount!r}, must also be listed under numeric")
        if self.positive is None or self.negative is None:
            if self.positive != self.negative:
                raise ValueError("give both positive and negative, or neither")
        elif same(self.positive, self.negative):
            raise ValueError("positive and negative must differ")
        if self.unlabelled is not None and any(
            same(self.unlabelled, value) for value in self.classes.values
        ):
            raise ValueError("unlabelled must differ from the values for fraud and legit")
        return self


class Model(Section):
    """Unset arguments keep the estimator's defaults."""

    title: ClassVar[str] = "model"

    id: ModelId = CHAMPION
    name: str = DEFAULT_NAME
    ignore: Names = ()
    n_models: int | None = None
    max_features: float | None = None
    lambda_value: float | None = None
    window_size: int | None = None
    seed: int | None = None
    n_jobs: int | None = None
    costs: Annotated[list[list[float]] | None, AS_LIST] = None
    objective: str | None = None
    threshold: float | None = None
    max_memory_mb: float | None = None
    max_alert_rate: float | None = Field(default=None, ge=0.000001, le=1)
    initial: Path | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        """The keys that were given, and describe the estimator."""
        others = {"id", "ignore", "initial", "max_alert_rate"}
        given = self.model_dump(exclude_unset=True, exclude_none=True, exclude=others)
        # Under savings, the F1 threshold decides for transactions without an amount.
        return given | {"objective": "f1"} if self.objective == SAVINGS else given

    @property
    def parameters(self) -> Parameters:
        return parameters_of(**self.arguments | {"name": self.name})

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        if self.objective not in (None, *OBJECTIVES, SAVINGS):
            raise ValueError(
                f"objective must be {', '.join(OBJECTIVES)} or {SAVINGS}, got {self.objective!r}"
            )
        if self.objective == SAVINGS and self.name not in CALIBRATED_NAMES:
            raise ValueError(
                f"the savings objective needs the probabilities of {DEFAULT_NAME} or csarf-boosted"
            )
        _ = self.parameters
        return self


class Challenger(Model):
    """A model in shadow. Its `max_alert_rate` applies only once it is promoted."""

    title: ClassVar[str] = "challenger"

    id: ModelId = "challenger"


class Labels(Section):
    missing: Literal["legit", "ignore"]
    unverified: Annotated[tuple[Literal["review", "block"], ...] | None, AS_LIST] = None
    maturity: Duration = Field(default=30 * DAY, gt=0)
    keep: Duration = 120 * DAY
    max_pending: int = Field(default=20_000_000, ge=1)
    max_rows: int | None = Field(default=None, ge=1, le=_MOST_ROWS)
    sources: Names = ()  # the most trusted first

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.missing == "legit" and self.unverified is None:
            raise ValueError(
                'missing = "legit" needs unverified: the decisions that stop a payment, such as '
                '["review", "block"], or [] when nothing acts on them'
            )
        if len(set(self.sources)) < len(self.sources) or len(self.sources) > MOST_SOURCES:
            raise ValueError(f"sources takes up to {MOST_SOURCES} names, each of them once")
        if "keep" in self.model_fields_set and self.keep < self.maturity:
            raise ValueError("keep must be at least as long as maturity")
        if self.max_rows and self.max_rows < self.max_pending:
            raise ValueError(
                f"max_rows must be at least max_pending, which is {self.max_pending:,}"
            )
        return self

    @property
    def row_limit(self) -> int:
        return self.max_rows or min(15 * self.max_pending, _MOST_ROWS)

    @property
    def kept_seconds(self) -> float:
        """The default leaves time for reversals after any maturity."""
        is_given = "keep" in self.model_fields_set
        return self.keep if is_given else max(self.keep, self.maturity + 30 * DAY)


class Profiles(Section):
    max_entities: int = Field(default=DEFAULT_MAX_ENTITIES, ge=1, le=100_000_000)


class Costs(Section):
    review: float = Field(ge=0, le=1e15)
    false_block: float | None = Field(default=None, ge=0, le=1e15)
    loss_share: float = Field(default=1.0, gt=0, le=100)


class Reasons(Section):
    values: bool = True


class Quality(Section):
    recent: int = Field(default=100_000, ge=1, le=5_000_000)
    beta: float | None = Field(default=None, ge=0.001, le=1000)


class State(Section):
    directory: Path = Path("state")
    checkpoint_seconds: float = Field(default=10, gt=0, le=86_400)
    dedupe_ids: int = Field(default=1_000_000, ge=0, le=MOST_RECENT_IDS)
    max_spool_mb: float = Field(default=10_000, gt=0, le=1e9)


class Http(Section):
    host: Name = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65_535)
    api_keys: Keys = ()
    admin_keys: Keys = ()
    analyst_keys: Keys = ()
    allow_unauthenticated: bool = False
    allowed_hosts: Names = ()
    # Longer than proxies keep an idle connection, or one is closed just as they reuse it.
    keep_alive_seconds: int = Field(default=620, ge=1, le=86_400)

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.admin_keys or self.analyst_keys)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"


class Scorer(Section):
    learner_url: HttpUrl
    api_key: Key = SecretStr("")

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        if self.learner_url.username or self.learner_url.password or self.learner_url.query:
            raise ValueError("learner_url takes no user, password or query; use api_key")
        return self


class Config(Section):
    version: Literal[1] = 1
    kafka: Kafka = Kafka()
    fields: Schema = Field(alias="schema")  # pydantic keeps the name `schema` for itself
    schema_registry: SchemaRegistry | None = None
    model: Model = Model()
    challenger: Challenger | None = None
    labels: Labels | None = None
    profiles: Profiles = Profiles()
    costs: Costs | None = None
    reasons: Reasons = Reasons()
    quality: Quality = Quality()
    state: State = State()
    http: Http = Http()
    scorer: Scorer | None = None
    rules: tuple[Rule, ...] = ()

    @property
    def prices(self) -> Prices | None:
        return Prices(**self.costs.model_dump()) if self.costs else None

    @property
    def label_sources(self) -> tuple[str, ...]:
        return self.labels.sources if self.labels else ()

    @property
    def savings(self) -> Prices | None:
        """The prices, if they are to decide."""
        return self.savings_of(self.model)

    @property
    def models(self) -> tuple[Model, ...]:
        """The champion's section, and the challenger's if there is one."""
        return (self.model, self.challenger) if self.challenger else (self.model,)

    def savings_of(self, model: Model) -> Prices | None:
        return self.prices if model.objective == SAVINGS else None

    def ignored_by(self, model: Model) -> set[str]:
        return ignored(model.ignore, self.fields.columns, self.fields.entities)

    def without_initial_models(self) -> Self:
        sections = {m.title: m.model_copy(update={"initial": None}) for m in self.models}
        return self.model_copy(update=sections)

    @model_validator(mode="after")
    def _tells_its_models_apart(self) -> Self:
        if self.challenger and self.challenger.id == self.model.id:
            raise ValueError(
                f"[model] and [challenger] both have the id {self.model.id!r}. To swap them, write "
                f'each one\'s id in its new section; without one they are "{CHAMPION}" and '
                '"challenger"'
            )
        return self

    @model_validator(mode="after")
    def _ignores_only_features(self) -> Self:
        for model in self.models:
            try:
                self.ignored_by(model)
            except ValueError as error:
                raise ValueError(f"{model.title}.ignore {error}") from None
        return self

    @model_validator(mode="after")
    def _has_a_ledger_for_profiles(self) -> Self:
        """Only the ledger knows what was served, when a later copy brings the label."""
        if self.fields.entities and not self.labels:
            vars(self)["labels"] = Labels(missing="ignore")
        return self

    @model_validator(mode="after")
    def _can_name_a_source(self) -> Self:
        names = self.fields.id, self.fields.label, self.fields.time or ""
        if self.label_sources and "source" in map(str.casefold, names):
            raise ValueError('labels.sources needs the field "source", which the schema has taken')
        return self

    @model_validator(mode="after")
    def _can_count_money(self) -> Self:
        for model in self.models:
            if model.objective == SAVINGS and not (self.costs and self.fields.amount):
                raise ValueError(
                    f'{model.title}.objective = "savings" needs schema.amount and [costs]'
                )
        if self.costs and not self.fields.amount:
            raise ValueError("[costs] needs schema.amount")
        return self

    @model_validator(mode="after")
    def _compile_rules(self) -> Self:
        vars(self)["rules"] = compile_rules(self.rules, self.fields.readable)
        return self
