"""What each kind of key may call."""

import pytest

KEYS = {"api_keys": ["user", "both"], "analyst_keys": ["analyst", "both"], "admin_keys": ["admin"]}
FOR_USERS = "POST score", "POST score/batch", "GET quality", "GET model", "GET rules"
FOR_ANALYSTS = "POST labels", "GET transactions/t1", "GET alerts"
FOR_ADMINS = "POST reload", "POST forget", "POST model/rollback?version=" + "x" * 101


def statuses(client, key):
    headers = {"Authorization": f"Bearer {key}"}
    calls = {call: call.split() for call in (*FOR_USERS, *FOR_ANALYSTS, *FOR_ADMINS)}
    return {
        call: client.request(method, f"/v1/{path}", headers=headers).status_code
        for call, (method, path) in calls.items()
    }


@pytest.mark.parametrize(
    ("key", "allowed"),
    [
        ("user", FOR_USERS),
        ("analyst", FOR_ANALYSTS),
        ("both", FOR_USERS + FOR_ANALYSTS),
        ("admin", FOR_USERS + FOR_ANALYSTS + FOR_ADMINS),
    ],
)
def test_a_key_has_the_rights_of_its_lists_and_no_more(client_of, key, allowed):
    found = statuses(client_of(20, http=KEYS), key)

    assert 401 not in found.values()
    assert tuple(call for call, status in found.items() if status != 403) == allowed


def test_analyst_keys_alone_close_the_service(client_of):
    assert set(statuses(client_of(20, http={"analyst_keys": ["analyst"]}), "x").values()) == {401}


def test_without_a_config_file_a_reload_says_so(client_of):
    reply = client_of(20).post("/v1/reload")

    assert (reply.status_code, "no config file" in reply.text) == (409, True)


def test_an_analyst_cannot_speak_for_a_higher_source(client_of):
    labels = {"missing": "ignore", "sources": ["chargeback", "analyst", "hunch"]}
    client = client_of(20, http=KEYS, labels=labels)

    def status(key, source):
        body, headers = (
            [{"id": 1, "label": 1, "source": source}],
            {"Authorization": f"Bearer {key}"},
        )
        return client.post("/v1/labels", json=body, headers=headers).status_code

    assert [status("analyst", source) for source in (*labels["sources"], None)] == [
        403,
        202,
        202,
        202,
    ]
    assert status("admin", "chargeback") == 202
