"""`csarf init --topic`, and `csarf check` on what it writes."""

import base64
import random
import tomllib
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka import Producer, TopicPartition
from typer.testing import CliRunner

from csarf.errors import InputError
from csarf_service.cli import build_app
from csarf_service.waiting import WaitReason
from tests.registry.stand_in import StandIn
from tests.registry.writers import Writers, proto_file, record
from tests.service.core.test_debezium import decimal, event, wrapped
from tests.service.samples import encode, payments

START = 1_767_607_200

on_the_mock = pytest.mark.brokers("mock")


@pytest.fixture
def registry():
    with StandIn() as registry:
        yield registry


@pytest.fixture
def csarf(monkeypatch, tmp_path, topics):
    monkeypatch.chdir(tmp_path)
    for name, value in topics.variables().items():
        if "BOOTSTRAP" not in name and "TRANSACTIONS" not in name:
            monkeypatch.setenv(name, value)
    app = build_app(["init", "check"])
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def init(broker, topics, csarf, tmp_path):
    """Sends the messages, and returns the config and what was printed."""

    def init(messages, *flags, keys=None):
        topic, producer = topics.name("transactions"), Producer(topics.client)
        broker.create_topic(topic, 1)
        for at, message in enumerate(messages):
            producer.produce(topic, encode(message), keys and encode(keys[at]), 0)
        assert producer.flush(60) == 0
        result = csarf("init", "--topic", topic, "--bootstrap-servers", broker.address, *flags)
        return tomllib.loads((tmp_path / "csarf.toml").read_text()), result.output

    return init


def unlabelled(n=300):
    return [{k: v for k, v in payment.items() if k != "label"} for payment in payments(n)]


def test_nested_json_without_labels_leaves_no_trace(topics, init, csarf):
    rng = random.Random(0)
    messages = [
        {
            "paymentId": each["id"],
            "amount": {"double": each["amount"]},
            "card": {"id": f"c{rng.randrange(60)}", "address": {"country": each["country"]}},
            "settled_at": (START + 99_999 + n) * 1000,
            "createdAt": (START + n) * 10**6,
            "tags": ["a"],
        }
        for n, each in enumerate(payments(300))
    ]

    config, output = init([b"junk", *messages])

    assert config["schema"] == {
        "id": "paymentId",
        "label": "label",
        "time": "createdAt",
        "amount": "amount",
        "numeric": ["amount"],
        "categorical": ["country"],
        "paths": {"amount": "amount.double", "country": "card.address.country"},
    }
    assert config["labels"]["missing"] == "ignore"
    assert "client" not in config["kafka"]
    assert "--entities card_id" in output
    assert "1 would be refused as malformed" in output
    assert "300 of the latest 301" in csarf("check").output
    consumer = topics.consumer()
    assert consumer.committed([TopicPartition(topics.name("transactions"), 0)], 30)[0].offset < 0
    consumer.close()


@on_the_mock
def test_debeziums_avro(registry, init, csarf):
    writers, money = Writers(registry.url), {"logicalType": "decimal", "precision": 9, "scale": 2}
    paid = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    row = record(
        "Value", ref="int", amount=money | {"type": "bytes"}, at=paid, is_fraud=["null", "boolean"]
    )
    write = writers.avro(record(before=["null", row], after=["null", "Value"], op="string"))
    rows = [
        {"ref": n, "amount": Decimal(str(each["amount"])), "at": (START + n) * 10**6}
        for n, each in enumerate(payments(100))
    ]
    messages = [write({"op": "c", "before": None, "after": r | {"is_fraud": None}}) for r in rows]
    keys = list(map(writers.avro(record("Key", ref="int")), rows))
    registry.require_login("svc:private")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CSARF_SCHEMA_REGISTRY__CLIENT__BASIC_AUTH_USER_INFO", "svc:private")
        config, output = init(messages, "--schema-registry", registry.url, keys=keys)
        passed = csarf("check")
    refused = csarf("check")

    assert config["schema"] == {
        "id": "ref",
        "label": "is_fraud",
        "time": "at",
        "amount": "amount",
        "numeric": ["amount"],
        "categorical": [],
        "envelope": "debezium",
    }
    assert config["schema_registry"] == {"url": registry.url}
    assert "Avro, from Debezium" in output
    assert (passed.exit_code, "100 of the latest 100" in passed.output) == (0, True)
    assert (refused.exit_code, "refused the login" in refused.output) == (1, True)
    assert "would be refused" not in refused.output


@on_the_mock
def test_debeziums_json_with_its_schema(init, csarf):
    def in_cents(each):
        return base64.b64encode(round(100 * each["amount"]).to_bytes(4)).decode()

    rows = [each | {"amount": in_cents(each), "__deleted": "false"} for each in payments(300)]

    config, _ = init([*(wrapped(row, amount=decimal(2)) for row in rows), None])

    assert config["schema"]["numeric"] == ["amount", "age"]
    assert config["schema"]["categorical"] == ["country"]
    assert "labels" not in config
    assert csarf("check").exit_code == 0


@on_the_mock
def test_an_amount_in_base64_without_its_schema_is_not_made_a_category(init):
    rows = [each | {"amount": "adw="} for each in payments(300)]

    with pytest.raises(InputError, match=r"decimal\.handling\.mode=double"):
        init([event("c", row) for row in rows])


@on_the_mock
def test_protobuf_with_its_id_in_the_key(registry, init, csarf, tmp_path):
    fields = {"total": "google.type.Money", "ts": "google.protobuf.Timestamp", "card": "Card"}
    types = {"Payment": fields | {"fraud": "bool"}, "Card": {"token": "string", "age": "int32"}}
    write = Writers(registry.url).protobuf(proto_file(types)["Payment"])
    messages = [
        write(
            {
                "total": {"units": int(each["amount"])},
                "ts": datetime.fromtimestamp(START + n, UTC),
                "card": {"token": f"c{n % 20}", "age": each["age"]},
            }
        )
        for n, each in enumerate(payments(100))
    ]
    flags = "--schema-registry", registry.url, "--amount", "total", "--entities", "card.token"

    config, output = init(messages, *flags, keys=[f"p-{n}".encode() for n in range(100)])
    text = (tmp_path / "csarf.toml").read_text()
    (tmp_path / "csarf.toml").write_text(text.replace('"card.age"', '"age"'))

    schema = config["schema"]
    assert (schema["id_from_key"], schema["time"], schema["label"]) == (True, "ts", "fraud")
    assert (schema["numeric"], schema["entities"]) == (["total", "age"], ["card_token"])
    assert schema["paths"] == {"card_token": "card.token", "age": "card.age"}
    assert "In 100, the label 'fraud' is Protobuf's default" in output
    assert "Did you mean 'card.age'?" in csarf("check").output


@on_the_mock
def test_keys_that_are_cards_are_not_ids(init):
    rows = [{"amount": each["amount"], "card": each["id"]} for each in payments(100)]

    config, output = init(rows, keys=[row["card"].encode() for row in rows])

    assert "id_from_key" not in config["schema"]
    assert "No id was found" in output


@on_the_mock
def test_a_sample_without_a_fraud_still_names_the_classes(init):
    rows = [each | {"verdict": "good"} for each in unlabelled()]

    schema = init(rows, "--label", "verdict", "--positive", "bad")[0]["schema"]

    assert (schema["label"], schema["positive"], schema["negative"]) == ("verdict", "bad", "good")
    assert schema["categorical"] == ["country"]


@on_the_mock
def test_one_message_is_enough(init):
    assert init(unlabelled(1))[0]["schema"]["numeric"] == ["amount", "age"]


@on_the_mock
@pytest.mark.parametrize(
    ("messages", "flags", "words"),
    [
        ([], [], "is empty"),
        ([b"\0\0\0\0\1\x0a"], [], "--schema-registry"),
        ([b"Obj\x01"], [], "container file"),
        (unlabelled(9), ["--time", "country"], "'country' must be an ISO 8601 time"),
        (unlabelled(9), ["--amount", "amont"], r"^The topic \S+: there is no column 'amont'"),
    ],
)
def test_what_is_in_the_way_is_named(init, tmp_path, messages, flags, words):
    with pytest.raises(InputError, match=words):
        init(messages, *flags)

    assert not (tmp_path / "csarf.toml").exists()


@on_the_mock
def test_a_wrong_url_is_not_taken_for_unknown_schemas(registry, init):
    with pytest.raises(WaitReason, match="HTTP 404"):
        init([b"\0\0\0\0\1\x0a"], "--schema-registry", f"{registry.url}/wrong")


@pytest.mark.parametrize(
    "arguments",
    [[], ["a.csv"], ["a.csv", "--topic", "t"], ["a.csv", "--label", "y", "--schema-registry", "u"]],
)
def test_flags_that_dont_go_together(arguments):
    with pytest.raises(InputError, match=r"--label|--topic"):
        CliRunner().invoke(build_app(["init"]), ["init", *arguments], catch_exceptions=False)


@on_the_mock
def test_a_change_events_key_that_is_the_card_is_not_taken_for_the_id(init):
    rows = [row | {"card": f"c{n % 40}"} for n, row in enumerate(payments(600))]
    events = [{"op": "c", "before": None, "after": row} for row in rows]

    config, _ = init(events, keys=[{"card": row["card"]} for row in rows])
    assert config["schema"]["id"] == "id"


@on_the_mock
def test_decimals_in_base64_are_refused_though_no_envelope_shows(init):
    def unscaled(number):
        return base64.b64encode(number.to_bytes(2)).decode()

    with pytest.raises(InputError, match=r"'fee' may be a decimal.*decimal\.handling\.mode"):
        init([row | {"fee": unscaled(row["age"])} for row in payments(100)])


@on_the_mock
def test_check_names_ids_in_base64_and_ids_that_repeat(topics, write_config, csarf):
    topics.send(row | {"id": "UQ=="} for row in payments(10))
    checked = csarf("check", "--config", str(write_config()))

    assert "misfit   The field 'id' may be a decimal in base64" in checked.output
    assert "9 of 10 repeat an id" in checked.output
