"""Kubernetes' control plane on loopback. It has no nodes, so pods are admitted but never run."""

import contextlib
import os
import secrets
import shutil
import subprocess

import yaml

from tests.ports import free_port
from tests.waiting import eventually

_PROGRAMS = "etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl"


def missing():
    absent = [program for program in _PROGRAMS if not shutil.which(program)]
    return absent and f"PATH lacks {', '.join(absent)}; see .ci/install-tools"


class ControlPlane:
    def __init__(self, folder):
        # So that kubectl can reach no other cluster, and no proxy.
        self._env = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": folder / "config"}

    def shell(self, script, **options):
        command = ["bash", "-ec", script]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, **options)


def _write_credentials(folder, port):
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(yaml.safe_dump(config))


@contextlib.contextmanager
def control_plane(folder):
    etcd, port, log = f"http://127.0.0.1:{free_port()}", free_port(), folder / "log"
    _write_credentials(folder, port)
    plane, processes = ControlPlane(folder), []

    def start(command):
        with log.open("a") as out:
            options = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}}
            processes.append(subprocess.Popen(command.split(), stdout=out, stderr=out, **options))

    def is_up():
        assert all(process.poll() is None for process in processes), log.read_text()[-5000:]
        return plane.shell("kubectl get --raw /readyz").returncode == 0

    try:
        start(
            f"etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} "
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}"
        )
        start(
            f"kube-apiserver --etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port} "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. "
            "--token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=test "
            "--service-account-key-file=key --service-account-signing-key-file=key"
        )
        eventually(is_up, what=lambda: log.read_text()[-5000:])
        start(
            "kube-controller-manager --kubeconfig=config --secure-port=0 --leader-elect=false "
            "--controllers=serviceaccount,deployment,replicaset,statefulset,disruption"
        )
        yield plane
    finally:
        for process in processes:
            process.kill()
            process.wait()
