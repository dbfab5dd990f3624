"""What a schema can't check: that the manifests agree with each other, and with the service."""

import re
import subprocess

import pytest
import yaml

from csarf_service.config import load_config
from csarf_service.server import check_start
from csarf_service.worker.commands import Start
from tests.deploy.files import CHECKOUT, IMAGE_VARIABLES, kubernetes_commands, read_yaml
from tests.deploy.promtool import promtool
from tests.tools import require

FOLDER = CHECKOUT / "deploy" / "kubernetes"
KEYS = {"api-keys": "one,two", "admin-keys": "three,four", "scorer-key": "four"}
KINDS = {"learner": "StatefulSet", "scorer": "Deployment"}

each_role = pytest.mark.parametrize("role", KINDS)


@pytest.fixture(scope="module")
def built():
    text = subprocess.check_output([require("kustomize"), "build", FOLDER], text=True)
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def spec_of(built, role):
    return built[KINDS[role], f"csarf-{role}"]["spec"]


@each_role
def test_a_pods_arguments_variables_and_config_may_start(built, monkeypatch, role):
    (container,) = spec_of(built, role)["template"]["spec"]["containers"]
    secrets = {v["name"]: KEYS[v["valueFrom"]["secretKeyRef"]["key"]] for v in container["env"]}
    for name, value in re.findall(r"--from-literal=([A-Z_]+)=(\S+)", kubernetes_commands()):
        secrets[container["envFrom"][0]["prefix"] + name] = value
    for name, value in (IMAGE_VARIABLES | secrets).items():
        monkeypatch.setenv(name, value)
    config = load_config(FOLDER / "csarf.toml")

    check_start(Start(config, role))
    assert container["args"][-2:] == ["--role", role]
    assert config.http.port == container["ports"][0]["containerPort"]
    login = {key: value.get_secret_value() for key, value in config.kafka.client.items()}
    assert login.keys() == {"security.protocol", "sasl.mechanism", "sasl.username", "sasl.password"}
    assert login["security.protocol"] == "SASL_SSL"
    assert role == "learner" or config.scorer.api_key in config.http.admin_keys
    learner = built["Service", config.scorer.learner_url.host]["spec"]
    assert learner["selector"] == spec_of(built, "learner")["selector"]["matchLabels"]


@each_role
def test_a_pod_is_restricted_and_has_the_volumes_that_it_mounts(built, role):
    spec = spec_of(built, role)
    pod = spec["template"]["spec"]
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    claims = [claim["metadata"]["name"] for claim in spec.get("volumeClaimTemplates", [])]

    assert {mount["name"] for mount in container["volumeMounts"]} == {*volumes, *claims}
    assert ("ConfigMap", volumes["config"]["configMap"]["name"]) in built
    assert pod["securityContext"]["runAsNonRoot"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert container["resources"]["requests"].keys() == {"cpu", "memory"}


def test_a_full_spool_leaves_half_of_a_scorers_volume_free(built):
    volumes = {v["name"]: v for v in spec_of(built, "scorer")["template"]["spec"]["volumes"]}
    limit = int(volumes["state"]["emptyDir"]["sizeLimit"].removesuffix("Gi")) * 2**30

    assert load_config(FOLDER / "csarf.toml").state.max_spool_mb * 1e6 <= limit / 2


def test_requests_and_the_disruption_budget_go_to_the_scorers_only(built):
    scorers, learner = (spec_of(built, role)["template"] for role in ("scorer", "learner"))
    budget = built["PodDisruptionBudget", "csarf-scorer"]["spec"]["selector"]["matchLabels"]

    for selector in budget, built["Service", "csarf"]["spec"]["selector"]:
        assert selector.items() <= scorers["metadata"]["labels"].items()
        assert not selector.items() <= learner["metadata"]["labels"].items()


def test_prometheus_accepts_the_jobs_relabelling(tmp_path):
    config = read_yaml(FOLDER / "prometheus-job.yml")
    del config["scrape_configs"][0]["kubernetes_sd_configs"]  # Debian builds Prometheus without it
    (tmp_path / "job.yml").write_text(yaml.safe_dump(config))

    promtool("check", "config", tmp_path / "job.yml")
