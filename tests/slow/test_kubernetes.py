"""The commands of docs/deploy.md, on a real API server with Pod Security admission."""

import json

import pytest

from tests import kubernetes
from tests.deploy.files import CHECKOUT, kubernetes_commands
from tests.waiting import eventually


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    if reason := kubernetes.missing():
        pytest.skip(reason)
    with kubernetes.control_plane(tmp_path_factory.mktemp("kubernetes")) as plane:
        script, _ = kubernetes_commands().split("kubectl -n csarf exec")  # which needs a node
        applied = plane.shell(f"password=secret\n{script}", cwd=CHECKOUT)
        assert (applied.returncode, applied.stderr) == (0, "")  # no warning either
        yield plane


def listed(plane, kind):
    items = json.loads(plane.shell(f"kubectl -n csarf get {kind} -o json").stdout)["items"]
    return {item["metadata"]["name"]: item for item in items}


def test_both_roles_pods_are_admitted_and_their_secrets_exist(plane):
    eventually(
        lambda: len(listed(plane, "pods")) == 2,
        what=lambda: plane.shell("kubectl -n csarf get events").stdout,
    )
    secrets = listed(plane, "secrets")

    for pod in listed(plane, "pods").values():
        (container,) = pod["spec"]["containers"]
        assert container["envFrom"][0]["secretRef"]["name"] in secrets
        for variable in container["env"]:
            source = variable["valueFrom"]["secretKeyRef"]
            assert source["key"] in secrets[source["name"]]["data"]


def test_the_namespace_refuses_a_pod_that_is_not_restricted(plane):
    eventually(lambda: listed(plane, "serviceaccounts"))
    refused = plane.shell("kubectl -n csarf run plain --image=csarf --dry-run=server")

    assert 'violates PodSecurity "restricted' in refused.stderr
