import pytest

OPEN = {"host": "0.0.0.0", "allow_unauthenticated": True}
BEHIND_PROXY = {"allowed_hosts": ["Fraud.Example.com"]}


def status(client, headers):
    return client.post("/v1/score", json={"amount": 1}, headers=headers).status_code


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example:8000"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example:8000", "Origin": "http://other.example:8000"},
    ],
)
@pytest.mark.parametrize("http", [{}, OPEN, BEHIND_PROXY])
def test_without_keys_another_site_can_neither_operate_nor_read(client_of, http, headers):
    client = client_of(1, http=http, labels=None)
    routes = [("POST", "/v1/labels"), ("POST", "/v1/model/rollback"), ("GET", "/v1/model/export")]

    for method, path in [*routes, ("POST", "/v1/score"), ("GET", "/v1/quality")]:
        assert client.request(method, path, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("http", "headers"),
    [
        ({}, {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}),
        ({}, {"Host": "[::1]:8000"}),
        ({}, {"Host": "LOCALHOST:9000"}),  # through a tunnel
        (OPEN, {"Host": "csarf:8000"}),
        (OPEN, {"Host": "192.0.2.7:8000"}),
        (BEHIND_PROXY, {"Host": "fraud.example.com"}),
        (BEHIND_PROXY, {"Origin": "https://fraud.example.com"}),
        ({"api_keys": ["k"]}, {"Host": "other.example", "Authorization": "Bearer k"}),
    ],
)
def test_the_services_own_names_are_answered(client_of, http, headers):
    assert status(client_of(1, http=http), headers) == 200


def test_a_refused_host_is_told_the_setting_and_may_still_probe(client):
    headers = {"Host": "csarf.fraud.svc"}

    assert "http.allowed_hosts" in client.get("/v1/model", headers=headers).json()["detail"]
    for path in ("/healthz", "/readyz", "/metrics"):
        assert client.get(path, headers=headers).status_code == 200


def test_a_link_from_another_site_opens_the_page(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}

    assert client.get("/", headers=link).status_code == 200
    assert client.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
