import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf.errors import InputError
from csarf.tables import Layout
from csarf_service.config import build_config, load_config
from csarf_service.config.template import render

SCHEMA = '[schema]\nnumeric = ["amount"]\n'


@pytest.fixture
def load(tmp_path):
    def load(text, flags=None):
        (tmp_path / "csarf.toml").write_text(text)
        return load_config(tmp_path / "csarf.toml", flags)

    return load


def test_flags_override_variables_which_override_the_file(load, monkeypatch):
    text = SCHEMA + "[http]\nport = 1\n[kafka]\ngroup_id = 'file'"
    monkeypatch.setenv("CSARF_HTTP__PORT", "2")

    assert load(text, {"http": {"port": None}}).http.port == 2
    assert load(text, {"http": {"port": 3}}).http.port == 3
    assert load(text).kafka.group_id == "file"


@pytest.mark.parametrize("spelt", ["a, b", '["a", "b"]'])
def test_a_variable_can_hold_a_list(load, monkeypatch, spelt):
    monkeypatch.setenv("CSARF_SCHEMA__CATEGORICAL", spelt)

    assert load(SCHEMA).fields.categorical == ("a", "b")


def test_variables_that_kubernetes_sets_are_not_settings(load, monkeypatch):
    monkeypatch.setenv("CSARF_PORT", "tcp://10.0.0.1:8000")
    monkeypatch.setenv("CSARF_KAFKA", "anything")

    assert load(SCHEMA).http.port == 8000


@pytest.mark.parametrize("name", ["CSARF_KAFKA__GROUP", "CSARF_KAFAK__GROUP_ID"])
def test_a_misspelt_variable_is_named(load, monkeypatch, name):
    monkeypatch.setenv(name, "x")

    with pytest.raises(InputError, match=f"{name}: .* is not a setting"):
        load(SCHEMA)


def test_client_settings_come_quoted_dotted_or_from_variables(load, monkeypatch):
    monkeypatch.setenv("CSARF_KAFKA__CLIENT__SASL_PASSWORD", "hunter2")
    config = load(SCHEMA + '[kafka.client]\n"linger.ms" = 5\nsocket.keepalive.enable = true')

    assert {key: value.get_secret_value() for key, value in config.kafka.client.items()} == {
        "linger.ms": "5",
        "socket.keepalive.enable": "true",
        "sasl.password": "hunter2",
    }
    assert "hunter2" not in repr(config)


@pytest.mark.parametrize("text", ["007", "true", "null", "", '{"a": 1}', "[1]", "A__b_c"])
def test_a_variable_keeps_its_text(load, monkeypatch, text):
    monkeypatch.setenv("CSARF_KAFKA__CLIENT__SASL_PASSWORD", text)
    monkeypatch.setenv("CSARF_KAFKA", '{"group_id": "other"}')
    monkeypatch.setenv("csarf_http__port", "1")
    config = load(SCHEMA)

    assert config.kafka.client["sasl.password"].get_secret_value() == text
    assert (config.kafka.group_id, config.http.port) == ("csarf", 8000)


def test_the_state_folder_is_beside_the_file(load, tmp_path):
    assert load(SCHEMA).state.directory == tmp_path / "state"


@pytest.mark.parametrize("line", ['"sasl.password" = { file = "pw" }', 'sasl.password.file = "pw"'])
def test_a_secrets_file_is_beside_the_file(load, tmp_path, line):
    (tmp_path / "pw").write_text("hunter2\n")

    client = load(f"{SCHEMA}[kafka.client]\n{line}").kafka.client

    assert client["sasl.password"].get_secret_value() == "hunter2"


def test_a_byte_order_mark_and_crlf_change_nothing(load):
    assert load("\ufeff" + SCHEMA.replace("\n", "\r\n")) == load(SCHEMA)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "schema is required"),
        ("[schema", "not valid TOML"),
        ("[schema]", "at least one feature"),
        ("version = 2\n" + SCHEMA, "version"),
        (SCHEMA + "lable = 'y'", r"schema.lable is not a setting \(did you mean label\)"),
        (SCHEMA + "label = 'amount'", "'amount' is given more than one role"),
        (SCHEMA + "positive = 'fraud'", "both positive and negative"),
        (SCHEMA + "amount = 'sum'", "must also be listed under numeric"),
        (SCHEMA + "[model]\nname = 'best'", "no model named 'best'"),
        (SCHEMA + "[model]\nmax_memory_mb = 0", "max_memory_mb must be over 0"),
        (SCHEMA + "[kafka]\nscores_topic = 'transactions'", "more than one role"),
        (SCHEMA + "[kafka.client]\nacks = 1", "acks can't be set"),
        (SCHEMA + "[kafka.client]\nenable.auto.commit = true", "enable.auto.commit can't be set"),
        (SCHEMA + "[state]\ncheckpoint_seconds = 0", "state.checkpoint_seconds"),
    ],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@given(st.lists(st.text(min_size=1) | st.just("id"), min_size=3, max_size=12, unique=True))
def test_any_column_names_stay_text_in_a_written_config(names):
    label, unused, *numeric = names
    layout = Layout(label, None, None, None, None, None, tuple(numeric), (), {unused: "why"})

    schema = build_config(tomllib.loads(render(layout))).fields

    assert (schema.label, schema.numeric) == (label, tuple(numeric))
