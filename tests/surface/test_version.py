import re
from pathlib import Path

from csarf import __version__

ROOT = Path(__file__).parents[2]


def test_the_command_prints_it(csarf):
    assert csarf("--version").out == f"csarf {__version__}\n"


def test_the_api_and_the_metrics_give_it(client_of):
    client = client_of(20)

    assert client.get("/v1/version").json() == {"version": __version__}
    assert client.get("/openapi.json").json()["info"]["version"] == __version__
    assert f'csarf_build_info{{version="{__version__}"}} 1.0' in client.get("/metrics").text


def test_it_is_the_changelogs_latest_release():
    releases = re.findall(r"^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)

    assert releases[0] == __version__
