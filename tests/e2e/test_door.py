"""Keys, secrets, limits and fuzzed requests, on one real service."""

import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

from csarf_service.core.decode.fields import MAX_DEPTH, MAX_FIELDS, MAX_MESSAGE_BYTES, MAX_STRING
from tests.e2e.harness import Running, Topics, run, to_toml
from tests.mock_cluster import MockCluster
from tests.service.samples import SCHEMA, encode

SECRET = "s3cr3t"  # in every key, password and value that must not come out again
USER, ADMIN = f"user-{SECRET}", f"admin-{SECRET}"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def shared_topics():
    cluster = MockCluster()
    yield Topics(cluster)
    cluster.close()


@pytest.fixture(scope="module")
def service(tmp_path_factory, shared_topics):
    folder, sections = tmp_path_factory.mktemp("door"), shared_topics.settings()
    sections["kafka.client"] = sections["kafka.client"] | {"sasl.password": SECRET}
    sections |= {
        "schema": SCHEMA | {"time": "ts"},
        "labels": {"missing": "ignore"},
        "http": {"api_keys": [USER], "admin_keys": [ADMIN]},
    }
    (folder / "csarf.toml").write_text(to_toml(sections))
    running = Running(folder, "serve")
    try:
        yield running.ready()
    finally:
        assert running.stop() == 0, running.log


def operations(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def test_each_route_needs_its_rights(service):
    for_all = {"/healthz", "/readyz", "/metrics"}
    for_users = {"/v1/score", "/v1/score/batch", "/v1/quality", "/v1/model"}
    for_users |= {"/v1/quality/history", "/v1/rules", "/v1/drift", "/v1/version"}
    strangers = [{}, bearer("x"), bearer(ADMIN[:-1]), bearer(ADMIN + "x"), {"Authorization": ADMIN}]
    assert len(operations(service)) > len(for_all | for_users)

    for method, path in operations(service):
        *as_strangers, as_user, as_admin = (
            service.http.request(method, path, headers=headers).status_code
            for headers in [*strangers, bearer(USER), bearer(ADMIN)]
        )
        assert set(as_strangers) == {200 if path in for_all else 401}, path
        assert (as_user == 403) == (path not in for_all | for_users), path
        assert as_user != 401
        assert as_admin in ((404,) if "{id}" in path else (200, 409, 422)), path


def nested(depth):
    return b'{"amount": 1, "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def padded(n_bytes):
    return b'{"amount": 1'.ljust(n_bytes - 1) + b"}"


VERDICTS = [
    (padded(MAX_MESSAGE_BYTES), None),
    (padded(MAX_MESSAGE_BYTES + 1), "too_large"),
    (nested(MAX_DEPTH), None),
    (nested(MAX_DEPTH + 1), "too_large"),
    (nested(50_000), "too_large"),
    ({"amount": 1, "x": [0] * (MAX_FIELDS - 2)}, None),
    ({"amount": 1, "x": [0] * (MAX_FIELDS - 1)}, "too_large"),
    ({"country": "x" * MAX_STRING}, None),
    ({"country": SECRET + "x" * MAX_STRING}, "invalid_field"),
    ({"amount": 1, SECRET: "x" * (MAX_STRING + 1)}, "too_large"),
    ({"amount": 1, "id": SECRET * 50}, "invalid_field"),
    ({"amount": SECRET}, "invalid_field"),
    ({"amount": 1, "ts": SECRET}, "invalid_field"),
    ({"amount": 1, "label": SECRET}, "invalid_field"),
    ({"amount": "NaN"}, "invalid_field"),
    (b'{"amount": 1e999}', "malformed"),
    (f'{{"amount": {SECRET}}}'.encode(), "malformed"),
    ({"amont": SECRET}, "no_features"),
]


def test_rest_and_kafka_give_the_same_verdicts_and_repeat_no_value(service, shared_topics):
    bodies, expected = [encode(body) for body, _ in VERDICTS], [fault for _, fault in VERDICTS]
    shared_topics.send(bodies)

    for path, wrapped in [("/v1/score", b"%b"), ("/v1/score/batch", b"[%b]")]:
        replies = [
            service.http.post(f"{path}?record=false", content=wrapped % body, headers=bearer(USER))
            for body in bodies
        ]
        assert [r.json()["detail"][0]["type"] if r.is_error else None for r in replies] == expected
        assert not any(SECRET in reply.text for reply in replies)

    refused = {offset: fault for offset, fault in enumerate(expected) if fault}
    service.until(lambda: len(shared_topics.read("dead_letters")) >= len(refused))
    letters = [dict(letter.headers()) for letter in shared_topics.read("dead_letters")]
    assert {int(h["offset"]): h["reason"].decode() for h in letters} == refused
    assert SECRET not in str(letters) + service.log


def test_schemathesis_finds_no_server_error(service, tmp_path):
    command = [Path(sysconfig.get_path("scripts"), "schemathesis"), "run"]
    command += [f"{service.url}/openapi.json", "--header", f"Authorization: Bearer {ADMIN}"]
    command += ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "10"]
    command += ["--phases", "examples,coverage,fuzzing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    assert result.returncode == 0, result.stdout + result.stderr
    assert service.metric("csarf_http_request_duration_seconds_count", route="/v1/labels") > 25
    assert service.metric("csarf_http_request_duration_seconds_count", status="500") == 0


def test_no_route_or_log_shows_a_secret_and_each_log_line_is_json(service):
    for method, path in [*operations(service), ("get", "/"), ("get", "/openapi.json")]:
        for key in (ADMIN, f"wrong-{SECRET}"):
            query = f"?version={SECRET}&record={SECRET}"
            reply = service.http.request(method, path + query, headers=bearer(key))
            assert SECRET.encode() not in reply.content + str(reply.headers).encode(), path

    assert SECRET not in service.log
    lines = [json.loads(line) for line in service.log.splitlines()]
    assert all(line.keys() == {"time", "level", "logger", "message"} for line in lines)
    assert "csarf_service.worker.operations" in {line["logger"] for line in lines}


@pytest.mark.brokers("mock")
def test_a_host_that_is_not_known_as_loopback_is_refused_without_keys(write_config):
    # Short for 127.0.0.1, so that a guard that failed would open nothing to the network.
    result = run("serve", "--config", write_config(http={"host": "127.1"}), "--port", 0)

    assert result.returncode == 2
    assert "http.api_keys" in result.stderr
