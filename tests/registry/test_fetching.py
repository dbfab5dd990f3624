import json
import logging
import random
import socket
import sys

import pytest

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.core.decode.decoder import Decoder
from csarf_service.kafka.registry import Registry
from csarf_service.waiting import WaitReason
from tests.registry.reading import Reading
from tests.registry.stand_in import StandIn
from tests.registry.writers import proto, record
from tests.service.samples import config, records

LOGIN = {"basic.auth.user.info": "svc:private-1"}


@pytest.fixture
def message(registry, writers):
    message = writers.avro(record(amount="int"))({"amount": 5})
    registry.requests.clear()
    return message


def wait_reason_of(reader, message):
    with pytest.raises(WaitReason) as raised:
        reader.all([message])
    assert raised.value.cause == "schema_registry"
    return raised.value.detail


def test_a_schema_is_fetched_once_and_outlasts_the_registry(registry, reading, message):
    reader = reading()
    reader.all([message] * 3)
    registry.fault = 503, b""

    assert reader.all([message, {"amount": 1}]).batch.size == 2
    assert registry.requests == ["/schemas/ids/1"]


def test_only_what_is_decoded_is_fetched_for(registry, reading, message):
    keyed = records([{"amount": 1}])
    keyed[0].key = message

    reading().registry.fetch_for([*keyed, *records([message], topic="served")])
    Registry(config(), Decoder(config().fields)).fetch_for(records([message]))

    assert registry.requests == []


def test_an_unknown_id_is_refused_until_it_is_registered(writers, reading):
    reader = reading()
    assert reader.refusal(b"\0\0\0\0\1\x0a").startswith(
        "unknown_schema: The schema with id 1 is not"
    )

    writers.avro(record(amount="int"))({"amount": 1})

    assert reader.one(b"\0\0\0\0\1\x0a")["amount"] == 5


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ((404, b"<html>Not here</html>"), "HTTP 404"),
        ((404, {"error_code": 404, "message": "HTTP 404 Not Found"}), "HTTP 404"),
        ((403, {"error_code": 40301, "message": "Denied"}), "[schema_registry.client]"),
        ((429, {"error_code": 42901}), "HTTP 429"),
        ((500, {"error_code": 50001}), "HTTP 500"),
        ((302, b""), "HTTP 302"),
        ((200, b"<html>Log in</html>"), "no registry would"),
        ((200, {"status": "ok"}), "no registry would"),
        ((200, b""), "no registry would"),
    ],
)
def test_any_other_answer_is_waited_out(registry, reading, message, fault, words):
    reader, registry.fault = reading(), fault
    assert words in wait_reason_of(reader, message)

    registry.fault = None

    assert reader.one(message)["amount"] == 5


def test_a_wrong_path_or_a_closed_port_is_waited_out_unless_another_url_answers(registry, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"

        assert "can't be reached" in wait_reason_of(Reading(down), message)
        assert Reading(f"{down}, {registry.url}").one(message)["amount"] == 5
    assert "schema_registry.url" in wait_reason_of(Reading(f"{registry.url}/wrong"), message)


def test_a_slow_answer_is_used_when_it_comes(monkeypatch, registry, reading, message):
    reader = reading()
    registry.is_answering.clear()
    with monkeypatch.context() as patch:
        patch.setattr("csarf_service.kafka.registry.PATIENCE_SECONDS", 0.01)
        for _ in range(3):
            assert "hasn't answered" in wait_reason_of(reader, message)

    registry.is_answering.set()

    assert reader.one(message)["amount"] == 5
    assert len(registry.requests) == 1


def test_a_batch_that_waited_is_not_asked_about_again_when_it_is_read_again(registry, reading):
    reader, junk, registry.fault = reading(), b"\0\0\0\0\1", (503, b"")
    wait_reason_of(reader, junk)
    registry.fault, counts = None, []

    for _ in range(3):
        reader.refusal(junk)
        counts.append(len(registry.requests))

    assert counts == [2, 2, 3]


def test_a_flood_of_random_ids_costs_few_requests_and_no_real_message(registry, reading, message):
    rng = random.Random(0)
    junk = [b"\0" + rng.randbytes(12) for _ in range(2000)]

    batch, _, letters, _ = reading().all([*junk, message])

    assert (batch.size, len(letters)) == (1, 2000)
    assert len(registry.requests) < 50


def test_the_longest_unused_schema_goes_first(monkeypatch, registry, writers, reading):
    monkeypatch.setattr("csarf_service.core.decode.registered.schemas.MOST_SCHEMAS", 2)
    a, b, c = (writers.avro(record(name, amount="int"))({"amount": 5}) for name in "ABC")
    reader = reading()
    assert reader.all([a, b, c]).batch.size == 3
    reader.all([a, c])
    registry.requests.clear()

    assert reader.all([a, b, c]).batch.size == 3
    assert registry.requests == ["/schemas/ids/2"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"references": [{"name": "C", "subject": "gone", "version": 1}]}, "refers to"),
        ({"schema": '{"type": "record"}'}, "not valid Avro"),
        ({"schemaType": "XML"}, "not Avro, Protobuf or JSON Schema"),
        ({"ruleSet": {"domainRules": [{"name": "pii", "type": "ENCRYPT"}]}}, "encrypts"),
    ],
)
def test_a_schema_that_cant_be_used_makes_dead_letters(registry, reading, entry, words):
    registry.register("odd", {"schema": json.dumps(record(amount="int"))} | entry)

    assert words in reading().refusal(b"\0\0\0\0\1\x0a")


def test_a_refused_login_is_never_shown(caplog, registry, reading, message):
    caplog.set_level(logging.INFO)
    registry.require_login("svc:other")
    reader = reading({"client": LOGIN})

    detail = wait_reason_of(reader, message)

    assert "refused the login" in detail
    assert "Basic" not in detail
    assert "private" not in repr(reader.config)
    assert caplog.text == ""


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_a_login_never_goes_through_a_proxy_in_clear(monkeypatch, registry, message, variable):
    registry.require_login("svc:private-1")
    with StandIn() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv(variable, proxy.url)

        assert Reading(registry.url, client=LOGIN).one(message)["amount"] == 5
        with pytest.raises(InputError, match="must be https"):
            Reading(registry.url, client={"bearer.auth.issuer.endpoint.url": registry.url})
        assert proxy.requests == []


def test_secrets_come_from_files_and_variables(monkeypatch, tmp_path):
    (tmp_path / "login").write_text("svc:private-1\n")
    (file := tmp_path / "csarf.toml").write_text(
        'schema.numeric = ["amount"]\n[schema_registry]\nurl = "http://127.0.0.1:1"\n'
        '[schema_registry.client]\n"basic.auth.user.info" = { file = "login" }\n'
    )
    monkeypatch.setenv("CSARF_SCHEMA_REGISTRY__CLIENT__SSL_KEY_PASSWORD", "private-2")

    client = load_config(file).schema_registry.client

    assert {key: value.get_secret_value() for key, value in client.items()} == LOGIN | {
        "ssl.key.password": "private-2"
    }


@pytest.mark.parametrize(
    ("url", "client", "words"),
    [
        ("http://svc:private@127.0.0.1:1", {}, "no user, password"),
        ("127.0.0.1:1", {}, "starts with http"),
        ("http://127.0.0.1:private", {}, "starts with http"),
        ("http://127.0.0.1:1", {"basic.auth.user.info": "private"}, "basic.auth.user.info"),
        ("http://127.0.0.1:1", {"password": "private"}, "password"),
        ("http://127.0.0.1:1", {"timeout": "private"}, "timeout must be a number"),
        ("http://127.0.0.1:1", {"proxy": "ftp://svc:private@127.0.0.1:1"}, "proxy"),
        ("http://127.0.0.1:1", {"ssl.ca.location": "no-such-file"}, "ssl file"),
    ],
)
def test_bad_settings_are_refused_at_the_start(url, client, words):
    with pytest.raises(InputError, match=words) as raised:
        Reading(url, client=client)

    assert "private" not in str(raised.value)


def test_a_missing_extra_says_how_to_install_it(monkeypatch, reading):
    monkeypatch.delitem(sys.modules, "csarf_service.kafka.registry_client", raising=False)
    monkeypatch.setitem(sys.modules, "google.protobuf", None)

    with pytest.raises(InputError, match=r"pip install 'csarf\[registry\]'"):
        reading()


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        (b"Obj\x01\x04\x14avro.codec", "container file"),
        (b"\xc3\x01" + bytes(range(9)), "single-object"),
        (b"\x03\x00" + bytes(range(17)), "Glue"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"\x0a\x02t1\x11" + bytes(8), "Avro or Protobuf"),
        (b"\x01" + bytes(16) + b"\x0a", "__value_schema_id"),
    ],
)
def test_other_forms_are_named(reading, payload, words):
    assert words in reading().refusal(payload)


@pytest.mark.parametrize("seed", range(3))
def test_the_size_of_a_batch_changes_nothing(writers, reading, seed):
    rng = random.Random(seed)
    plain, wide = record(amount="double"), record(AMOUNT="double", note="string")
    kinds = [writers.avro(plain), writers.avro(wide), writers.protobuf(proto(amount="double"))]
    kinds += [writers.json({}), dict]
    messages = []
    for write in rng.choices(kinds, k=12):
        for number in rng.choices([1.5, 2.5, 1e16], [9, 9, 1], k=rng.choice([1, 200])):
            is_wide = write is kinds[1]
            messages.append(
                write({"AMOUNT": number, "note": ""} if is_wide else {"amount": number})
            )
    reader = reading()

    whole, alone = reading().all(messages).batch, [reader.all([m]).batch for m in messages]

    assert whole.values[:, 0].tolist() == [v for batch in alone for v in batch.values[:, 0]]
    assert whole.n_unknown_fields.tolist() == [n for batch in alone for n in batch.n_unknown_fields]
