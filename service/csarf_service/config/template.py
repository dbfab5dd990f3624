"""The commented config that `csarf init` writes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from csarf.tables import Layout
from csarf.tables.names import fold

_TEMPLATE = """\
# csarf's settings. A variable such as CSARF_KAFKA__GROUP_ID overrides any of them.
version = 1

[kafka]
bootstrap_servers = {servers}
group_id = "csarf"
start = "earliest"  # or "latest"; used only when there is no saved position
transactions_topic = {topic}
labels_topic = "labels"
scores_topic = "scores"
dead_letters_topic = "dead-letters"

# [kafka.client]  # passed to librdkafka: SASL, TLS, tuning
# "security.protocol" = "SASL_SSL"

{registry}
# [schema_registry.client]
# "basic.auth.user.info" = {{ file = "registry-login" }}  # which holds user:password

[schema]  # the fields of a message, inferred from a sample: please check them
{schema}
# Amounts must all be in one currency and one unit: convert them before they are sent.
{envelope}envelope = "debezium"  # for Debezium's change events, or Connect's schema and payload
{key}id_from_key = true  # the id is the record's key
{paths}

[model]
name = "csarf-boosted"  # or "csarf-calibrated", the forest alone
# objective = "f1"  # or "macro_f1", "macro_recall", or "savings" with an amount and [costs]
# max_alert_rate = 0.005  # flag at most this share, the most valuable first
# initial = "model.csarf"  # from `csarf evaluate --model csarf-boosted --save`, for a fresh state
# n_models = 10
# max_memory_mb = 256
# ignore = []  # features to leave out; * stands for any text
# id = "champion"  # its saved state follows this

# [challenger]  # a second model in shadow, with the keys of [model]; it decides nothing
# id = "challenger"  # to promote it, swap the two sections, ids and all, and restart
# n_models = 20

# For labels that come after their transactions, use one of these two sections, whole.
{both}[labels]  # when both classes get labels: each is graded and learned as it comes
{both}missing = "ignore"  # a transaction without one by maturity is dropped
{both}maturity = "30d"

{frauds}[labels]  # when only frauds are reported: graded and learned only at maturity
{frauds}missing = "legit"  # a transaction without one by then is legitimate
{frauds}unverified = ["review", "block"]  # decisions that stop a payment, so no chargeback comes
{frauds}maturity = "30d"

{profiles}# [costs]  # in the amount's currency
# review = 5.0
# false_block = 40.0  # without it, nothing is blocked

[state]
directory = "state"  # beside this file
checkpoint_seconds = 10

[http]
host = "127.0.0.1"  # any other needs keys, or allow_unauthenticated = true
port = 8000
# api_keys = []  # may score and read
# analyst_keys = []  # may look up, list alerts and send labels
# admin_keys = []  # may do all that, and export and operate the model

# The first rule that matches decides. SIGHUP or POST /v1/reload reads them again.
# [[rules]]
# name = "nearly-certain"
# when = "score > 0.99"  # SQL, over the fields, their profiles and the score
# decision = "block"  # or "review", or "approve"

# [[rules]]
# name = "blocked"
# field = {listed}
# in_file = "blocked.txt"  # one value a line; beside this file
# decision = "block"
"""
_PROFILES = """\
# [profiles]  # what is remembered of each of schema.entities
# max_entities = 10_000_000  # beyond this, those idle the longest are forgotten

"""


_REGISTRY = "[schema_registry]  # for Avro, Protobuf and JSON Schema"
_NO_PATHS = '# paths = { country = "card.address.country" }  # where a nested field is'


class Origin(NamedTuple):
    """Where the transactions come from, and in what form."""

    bootstrap_servers: str = "localhost:9092"
    topic: str = "transactions"
    registry_url: str | None = None
    has_envelope: bool = False
    id_from_key: bool = False
    paths: Mapping[str, str] = {}
    has_late_labels: bool = False


_FILE = Origin()


def schema_of(layout: Layout) -> dict[str, Any]:
    """The [schema] for messages made from a table's rows."""
    # `replay` matches names in any letter case, and would take an unused column for the id.
    columns = layout.label, layout.time, layout.label_time, *layout.features, *layout.unused
    taken = {fold(name) for name in (*columns, *layout.entity_fields) if name}
    free_id = next(name for n in range(len(taken) + 1) if (name := "_" * n + "id") not in taken)
    keys = "label", "positive", "negative", "unlabelled", "time", "amount", "numeric", "categorical"
    schema = {"id": layout.id or free_id} | {key: getattr(layout, key) for key in keys}
    schema["entities"] = layout.entities or None
    return {key: value for key, value in schema.items() if value is not None}


def render(layout: Layout, frauds_only: bool = False, origin: Origin = _FILE) -> str:
    """With `frauds_only`, the [labels] section for chargebacks is on. Entities need one too."""
    lines = [f"{key} = {_toml(value)}" for key, value in schema_of(layout).items()]
    lines += [f"# Not used: {_toml(name)}, {_toml(why)}" for name, why in layout.unused.items()]
    url = origin.registry_url
    registry = [_REGISTRY, f"url = {_toml(url or 'http://localhost:8081')}"]
    paths = [f"{_toml(name)} = {_toml(path)}" for name, path in origin.paths.items()]
    needs_labels = layout.entities or origin.has_late_labels
    return _TEMPLATE.format(
        servers=_toml(origin.bootstrap_servers),
        topic=_toml(origin.topic),
        registry="\n".join(line if url else f"# {line}" for line in registry),
        envelope="" if origin.has_envelope else "# ",
        key="" if origin.id_from_key else "# ",
        paths="\n".join(["\n[schema.paths]  # where nested fields are", *paths])
        if paths
        else _NO_PATHS,
        schema="\n".join(lines),
        listed=_toml([*layout.entity_fields, *layout.categorical, schema_of(layout)["id"]][0]),
        both="" if needs_labels and not frauds_only else "# ",
        frauds="" if frauds_only else "# ",
        profiles=_PROFILES if layout.entities else "",
    )


def _toml(value: str | Sequence[str]) -> str:
    if isinstance(value, str):  # TOML's strings are JSON's, except that DEL must be escaped
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    items = list(map(_toml, value))
    if len(short := f"[{', '.join(items)}]") <= 80:
        return short
    return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
