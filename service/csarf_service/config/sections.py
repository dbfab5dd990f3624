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
    id: Name = Field(default="id", description="The transaction's id.")
    label: Name = Field(default="label", description="The field that says whether it is fraud.")
    positive: Label | None = Field(
        default=None,
        description="The label for fraud. Without it and `negative`, labels are true/false, "
        "yes/no or 1/0.",
    )
    negative: Label | None = Field(default=None, description="The label for legitimate.")
    unlabelled: Label | None = Field(
        default=None, description="A value that means no label, such as `2`."
    )
    time: Name | None = Field(
        default=None,
        description="ISO 8601 (UTC without a zone), epoch seconds, milliseconds above 1e11, or "
        '[finer units](messages.md). The text `"20260105"` is a date, and the '
        "number `20260105` is seconds.",
    )
    amount: Name | None = Field(
        default=None,
        description="One of `numeric`, which turns on [the money figures](money.md). All "
        "amounts must be in one currency and unit.",
    )
    numeric: Names = Field(
        default=(),
        description="Features that are numbers. At least one feature is required, and adding "
        "one keeps the model.",
    )
    categorical: Names = Field(default=(), description="Features that are categories.")
    entities: Names = Field(
        default=(),
        description="Up to 16 fields whose values get [a profile](profiles.md), such as "
        '`["card", "card+merchant"]`. Without `[labels]`, they turn it on with '
        '`missing = "ignore"`.',
    )
    required: Names = Field(
        default=(),
        description="Features, entities, the id or the time, without which a transaction is "
        "refused.",
    )
    paths: dict[Name, Name] = Field(
        default_factory=dict,
        description='Short names for nested fields: `{ country = "card.address.country" }`.',
    )
    id_from_key: bool = Field(default=False, description="Take the id from the Kafka record's key.")
    envelope: Literal["debezium"] | None = Field(
        default=None, description="Read [change events](messages.md), and Kafka Connect's wrapper."
    )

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

    id: ModelId = Field(
        default=CHAMPION,
        description="The name that its saved state follows. Up to 64 letters, digits, `.`, `_` "
        "and `-`.",
    )
    name: str = Field(
        default=DEFAULT_NAME,
        description='Or [`"csarf-boosted"`](boosted.md), which `csarf init` writes, '
        '`"csarf-global"`, `"csarf-local"`, `"arf"`, `"arf-re"` or `"lightgbm"`.',
    )
    ignore: Names = Field(
        default=(),
        description='Features to leave out, such as `["age", "merchant_*"]`. Rules and lookups '
        "still have them. A feature that the model has learned can't be added here.",
    )
    n_models: int | None = Field(default=None, description="Trees in the forest.")
    max_features: float | None = Field(
        default=None, description="The share of the features that each leaf considers."
    )
    lambda_value: float | None = Field(
        default=None, description="The mean weight with which a tree learns an example."
    )
    window_size: int | None = Field(
        default=None, description="How many recent labels set the costs."
    )
    seed: int | None = Field(default=None, description="The same seed gives the same model.")
    n_jobs: int | None = Field(default=None, description="Threads for a batch.")
    costs: Annotated[list[list[float]] | None, AS_LIST] = Field(
        default=None,
        description="A fixed matrix, `[predicted][actual]`, for `csarf-global` and `csarf-local`.",
    )
    objective: str | None = Field(
        default=None,
        description='What the threshold is tuned for: `"f1"` (the default), `"macro_f1"`, '
        '`"macro_recall"`, or `"savings"`, which needs `schema.amount` and `[costs]`.',
    )
    threshold: float | None = Field(
        default=None, description="A fixed threshold, in place of one tuned for `objective`."
    )
    max_memory_mb: float | None = Field(default=None, description="A cap on the model's size.")
    max_alert_rate: float | None = Field(
        default=None,
        ge=0.000001,
        le=1,
        description="Flag at most this share of recent traffic, the most valuable first.",
    )
    initial: Path | None = Field(
        default=None, description="A model file for a fresh state to start from."
    )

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

    id: ModelId = Field(default="challenger", description="It must differ from the champion's.")


class Labels(Section):
    missing: Literal["legit", "ignore"] = Field(
        description="What becomes of a transaction with no label by maturity: it is learned as "
        "legitimate, or dropped."
    )
    unverified: Annotated[tuple[Literal["review", "block"], ...] | None, AS_LIST] = Field(
        default=None,
        description="A list of the decisions that stop a payment, so that no chargeback can come. "
        'Required with `missing = "legit"`.',
    )
    maturity: Duration = Field(
        default=30 * DAY, gt=0, description="How long a transaction waits for its label."
    )
    keep: Duration = Field(
        default=120 * DAY,
        description="How long it is kept, for corrections. The default is at least 30 days past "
        "`maturity`.",
    )
    max_pending: int = Field(
        default=20_000_000,
        ge=1,
        description="Transactions that keep their features. Past it, a sample is learned.",
    )
    max_rows: int | None = Field(
        default=None,
        ge=1,
        le=_MOST_ROWS,
        description="All of the ledger's rows, which [set its memory](deploy.md). At least "
        "`max_pending`, and by default 15 times that.",
    )
    sources: Names = Field(
        default=(), description="Up to 15 sources of labels, the most trusted first."
    )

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
    max_entities: int = Field(
        default=DEFAULT_MAX_ENTITIES,
        ge=1,
        le=100_000_000,
        description="Profiles of all kinds together. Past it, the longest idle are dropped.",
    )


class Costs(Section):
    review: float = Field(ge=0, le=1e15, description="Reviewing one alert.")
    false_block: float | None = Field(
        default=None,
        ge=0,
        le=1e15,
        description="Turning away a good customer. Without it, the model blocks nothing.",
    )
    loss_share: float = Field(
        default=1.0,
        gt=0,
        le=100,
        description="The share of an approved fraud's amount that is lost.",
    )


class Reasons(Section):
    values: bool = Field(
        default=True, description="`false` leaves the features' values out of an alert's reasons."
    )


class Quality(Section):
    recent: int = Field(
        default=100_000,
        ge=1,
        le=5_000_000,
        description="Graded transactions in the `recent` window.",
    )
    beta: float | None = Field(
        default=None, ge=0.001, le=1000, description="Adds F-beta to `/v1/quality`."
    )


class State(Section):
    directory: Path = Field(
        default=Path("state"),
        description="Checkpoints, the ledger, profiles, model versions and the spool. One "
        "process locks it, and only its owner can read it.",
    )
    checkpoint_seconds: float = Field(
        default=10, gt=0, le=86_400, description="How often the state is saved."
    )
    dedupe_ids: int = Field(
        default=1_000_000,
        ge=0,
        le=MOST_RECENT_IDS,
        description="Recent ids remembered besides the ledger's, so that a retry isn't learned "
        "twice.",
    )
    max_spool_mb: float = Field(
        default=10_000, gt=0, le=1e9, description="Disk for [the spool](service.md#the-spool)."
    )


class Http(Section):
    host: Name = Field(
        default="127.0.0.1",
        description="A host other than loopback needs [keys](operating.md), or "
        "`allow_unauthenticated`.",
    )
    port: int = Field(default=8000, ge=0, le=65_535, description="0 picks a free one.")
    api_keys: Keys = Field(default=(), description="Keys that may score and read.")
    admin_keys: Keys = Field(default=(), description="Keys that may do everything.")
    analyst_keys: Keys = Field(
        default=(), description="Keys that may look up transactions, list alerts and send labels."
    )
    allow_unauthenticated: bool = Field(
        default=False, description="Serve on any host without keys."
    )
    allowed_hosts: Names = Field(
        default=(), description="More names by which a service without keys may be reached."
    )
    # Longer than proxies keep an idle connection, or one is closed just as they reuse it.
    keep_alive_seconds: int = Field(
        default=620,
        ge=1,
        le=86_400,
        description="How long an idle connection stays open. Keep it above your proxy's idle "
        "timeout, or callers get an occasional 502.",
    )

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
    learner_url: HttpUrl = Field(description="Where to fetch the model and profiles.")
    api_key: Key = Field(default=SecretStr(""), description="One of the learner's admin keys.")

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        if self.learner_url.username or self.learner_url.password or self.learner_url.query:
            raise ValueError("learner_url takes no user, password or query; use api_key")
        return self


class Config(Section):
    version: Literal[1] = Field(default=1, description="The format of this file.")
    kafka: Kafka = Field(
        default=Kafka(), description="Missing topics are created, where the broker allows it."
    )
    # An alias, since pydantic keeps the name `schema` for itself.
    fields: Schema = Field(
        alias="schema",
        description="The fields of a message. Names match in any letter case, and may be dotted "
        "paths.",
    )
    schema_registry: SchemaRegistry | None = Field(
        default=None,
        description="This section turns on [Avro, Protobuf and JSON Schema](messages.md).",
    )
    model: Model = Field(
        default=Model(),
        description="See [the model](model.md). Once there is a saved state, `name`, "
        "`n_models`, `max_features`, `lambda_value`, `window_size` and `seed` can't "
        "change.",
    )
    challenger: Challenger | None = Field(
        default=None,
        description="This section runs [a second model in shadow](challenger.md). It takes the "
        "keys of `[model]`, and its `max_alert_rate` applies once it is promoted.",
    )
    labels: Labels | None = Field(
        default=None, description="This section turns on [late labels](labels.md)."
    )
    profiles: Profiles = Profiles()
    costs: Costs | None = Field(default=None, description="In the amount's currency.")
    reasons: Reasons = Reasons()
    quality: Quality = Quality()
    state: State = State()
    http: Http = Http()
    scorer: Scorer | None = Field(default=None, description="For `csarf serve --role scorer`.")
    rules: tuple[Rule, ...] = Field(
        default=(),
        description="Up to 1,000 [rules](rules.md), tried in order. Variables can't set them.",
    )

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
