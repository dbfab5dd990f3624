"""The deployment's files as they are committed."""

import json
import re
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]
PROMETHEUS = CHECKOUT / "deploy" / "prometheus"
GRAFANA = CHECKOUT / "deploy" / "grafana"
IMAGE_VARIABLES = dict(re.findall(r"(CSARF_\w+)=(\S+)", (CHECKOUT / "Dockerfile").read_text()))


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def kubernetes_commands():
    guide = (CHECKOUT / "docs" / "deploy.md").read_text()
    return re.search(r"```sh\n(kubectl .*?)```", guide, re.DOTALL)[1]


DASHBOARD = json.loads((GRAFANA / "dashboards" / "csarf.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
ALERTS = {
    rule["alert"]: rule
    for group in read_yaml(PROMETHEUS / "alerts.yml")["groups"]
    for rule in group["rules"]
}
