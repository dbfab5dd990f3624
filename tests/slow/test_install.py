"""The README's road from a fresh environment, which has only what the package asks for."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from csarf import __version__
from tests.e2e.test_readme import ROOT, follow_the_readme
from tests.tools import require

pytestmark = pytest.mark.brokers("kafka")


def run(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, env=fresh_variables(), text=True).strip()


def fresh_variables():
    """Nothing that leads Python, or git under a hook, back to the checkout."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONPATH", "VIRTUAL_ENV") and not name.startswith("GIT_")
    }


def wheel(folder):
    """uv builds it from the source archive, so that is tested too."""
    run(find_uv_bin(), "build", "-q", "--python", sys.executable, "-o", folder, ROOT, cwd=folder)
    return folder / f"csarf-{__version__}-py3-none-any.whl"


def git_url(folder):
    """Of a copy of the files that git tracks, so that uncommitted changes are tested too."""
    git, copy = require("git"), folder / "repository"
    for name in run(git, "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    run(git, "init", "-q", cwd=copy)
    run(git, "add", "--force", ".", cwd=copy)
    run(git, *author, "commit", "-q", "--no-gpg-sign", "-m", "Copy", cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_follows_the_readme(package, tmp_path, tmp_path_factory, topics):
    folder = tmp_path_factory.mktemp("install")
    uv, scripts = find_uv_bin(), folder / "venv" / "bin"
    python = scripts / "python"
    run(uv, "venv", "-q", "--python", sys.executable, scripts.parent, cwd=folder)
    run(uv, "pip", "install", "-q", "--python", python, package(folder), cwd=folder)

    code = "import csarf, importlib.metadata as m; print(m.version('csarf'), csarf.__file__)"
    version, file = run(python, "-c", code, cwd=folder).split(" ", 1)
    assert (version, file.startswith(str(folder))) == (__version__, True)
    assert run(scripts / "csarf", "--version", cwd=folder) == f"csarf {__version__}"
    no_kernels_yet = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    follow_the_readme(tmp_path, topics, scripts, fresh_variables() | no_kernels_yet)
