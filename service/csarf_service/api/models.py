"""The bodies that the routes take and give, as `/docs` shows them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from csarf.decisions.policy import Decision
from csarf.forest.summary import Booster, Costs, Tree
from csarf.quality.metrics import Quality
from csarf.quality.paired import Comparison
from csarf_service.config import Config, Schema
from csarf_service.core.decode.values import MAX_ID_LENGTH


class Reason(BaseModel):
    feature: str
    value: float | str | bool | None = Field(
        default=None, description="Null if missing, and left out under `reasons.values = false`."
    )
    contribution: float = Field(description="What the feature added to the score's log-odds.")


class Score(BaseModel):
    """The same record goes to the scores topic."""

    id: str
    ts: datetime = Field(description="The transaction's time, or else when it arrived.")
    score: float = Field(ge=0, le=1, description="Higher is more likely fraud.")
    decision: Decision = Field(description="Anything but `approve` counts as predicted fraud.")
    warming_up: bool = Field(description="True until the model has seen enough of both classes.")
    model_version: int = Field(description="Examples that the scoring model had learned.")
    model_generation: int = Field(description="Rises with each rollback and promotion.")
    reasons: list[Reason] = Field(description="For an alert, up to three features that raised it.")
    rule: str | None = Field(description="The rule that decided, if one did.")
    capped: bool = Field(description="True if the cap on alerts turned an alert into `approve`.")
    out_of_range: list[str] = Field(
        description="Features whose values lie far outside all that the model has seen."
    )


class StoredTransaction(BaseModel):
    """A score as it was served, and what has come of it. What wasn't stored is null."""

    id: str
    ts: datetime | None
    score: float
    decision: Decision
    warming_up: bool | None
    model_version: int | None
    model_generation: int | None
    reasons: list[Reason] | None
    rule: str | None
    capped: bool
    out_of_range: list[str]
    features: dict[str, float | str | bool | None] | None = Field(
        description="Null outside the sample that is learned, and once they have been dropped."
    )
    label: bool | None = Field(description="True for fraud. False too if it matured as legitimate.")
    label_time: datetime | None = Field(description="Null if no label has come.")
    label_source: str | None = Field(description="Null if the label names none.")
    state: Literal["waiting", "settled"]


class ChallengerQuality(BaseModel):
    """The challenger beside the champion, over the rows that both scored once warmed up."""

    id: str
    champion_id: str
    model_version: int = Field(description="Examples that the challenger has learned.")
    warming_up: bool
    rows_to_catch_up: int = Field(description="The ledger's rows that it has yet to go through.")
    clustered_by: list[str] = Field(
        description="The entities on which the intervals allow frauds to cluster, beside time."
    )
    recent: Comparison = Field(description="The last `quality.recent` of those rows.")
    all: Comparison = Field(description="All since these two models began to run together.")


class QualityByWindow(BaseModel):
    recent: Quality = Field(description="The last `quality.recent` graded transactions.")
    all: Quality = Field(description="Every graded transaction, across restarts.")
    challenger: ChallengerQuality | None = Field(None, description="Only with `[challenger]`.")


class ModelSummary(BaseModel):
    name: str
    model_version: int = Field(description="Examples learned.")
    model_generation: int
    warming_up: bool
    paused: bool | None = Field(description="Whether learning is paused. Null on a scorer.")
    parameters: dict[str, Any]
    features: list[str] = Field(description="The features that have had a value so far.")
    costs: Costs
    threshold: float = Field(description="A score above it is flagged.")
    fraud_share: float | None = Field(description="In the class window.")
    memory_bytes: int
    trees: list[Tree]
    booster: Booster | None = Field(description="Null unless the model is boosted.")


class ModelVersion(BaseModel):
    version: str = Field(description="Its name, for a rollback.")
    saved_at: datetime
    model_version: int
    model_generation: int
    model_id: str | None = Field(description="Of its model. Null if that has been deleted.")


class Accepted(BaseModel):
    accepted: int = Field(description="Labels that the broker now has.")


class Problem(BaseModel):
    detail: str


class Release(BaseModel):
    version: str = Field(description="Of csarf itself, as `csarf --version` prints it.")


class Health(BaseModel):
    status: str


class Fault(BaseModel):
    type: str = Field(description="The reason that a dead letter would carry.")
    loc: list[str | int] = Field(description="The place in the request.")
    msg: str


class Refused(BaseModel):
    detail: list[Fault]


def transaction_schema(schema: Schema) -> dict[str, Any]:
    """The JSON Schema of a request. The decoder does the checking, for Kafka and REST alike."""
    if_absent = "" if schema.id in schema.required else " A UUID if absent."
    kinds: dict[str, tuple[Any, str]] = {
        schema.id: (str | int, f"Up to {MAX_ID_LENGTH} characters.{if_absent}")
    }
    if schema.time:
        kinds[schema.time] = (datetime | float, "ISO 8601, or epoch seconds, ms, µs or ns.")
    kinds |= dict.fromkeys(schema.numeric, (float, "A numeric feature."))
    kinds |= dict.fromkeys(schema.categorical, (str | int, "A categorical feature."))
    kinds |= dict.fromkeys(
        schema.entity_fields, (str | int, "An entity, whose past is remembered.")
    )
    fields: dict[str, Any] = {}
    for number, (name, (kind, text)) in enumerate(kinds.items()):
        kind, default = (kind, ...) if name in schema.required else (kind | None, None)
        fields[f"field_{number}"] = (
            kind,
            Field(default, alias=schema.path_of(name), title=name, description=text),
        )
    about = "Absent features are missing values, and other fields are ignored."
    texts = dict.fromkeys(schema.categorical + schema.entity_fields, "text")
    example = dict.fromkeys(schema.numeric, 0.0) | texts
    others = {schema.id: "t1", schema.time or "": "2026-03-01T09:30:00Z"}
    example |= {name: others[name] for name in schema.required if name in others}
    example = {schema.path_of(name): value for name, value in example.items()}
    model = create_model("Transaction", __doc__=about, **fields)
    return {**model.model_json_schema(), "examples": [example]}


def label_schema(config: Config) -> dict[str, Any]:
    schema = config.fields
    legit, fraud = (0, 1) if schema.positive is None else schema.classes.values
    fields: dict[str, Any] = {
        "id": (str | int, Field(description=f"The transaction's {schema.id!r}.")),
        "label": (bool | int | str, Field(description=f"{fraud!r} for fraud, or {legit!r}.")),
    }
    if schema.time:
        about = "When the label became known."
        fields["time"] = (
            datetime | float | None,
            Field(None, alias=schema.time, description=about),
        )
    if config.label_sources:
        about = f"Who says so, the most trusted first: {', '.join(config.label_sources)}."
        fields["source"] = (str | None, Field(None, description=about))
    about = "If true, sending this label again changes nothing, and undoes no correction."
    fields["once"] = (bool | None, Field(None, description=about))
    example = {"id": "t1", "label": fraud}
    return {**create_model("Label", **fields).model_json_schema(), "examples": [example]}
