"""A PostgreSQL server on loopback, set up for logical decoding."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.ports import free_port
from tests.tools import require
from tests.waiting import eventually

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "wal_level": "logical",
    "fsync": "off",
}


def _program(name):
    """Debian keeps the server's programs off PATH."""
    if shutil.which("pg_config"):
        folder = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout
        if folder and (path := shutil.which(name, path=folder.strip())):
            return path
    return require(name)


class Postgres:
    """The database `postgres`, as its superuser."""

    def __init__(self):
        self.port, self.password = free_port(), secrets.token_hex()

    def run(self, sql):
        """Each statement is its own transaction. Returns the rows, a line each."""
        result = self.attempt(sql)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def attempt(self, sql):
        address = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        command = [_program("psql"), "-XAtq", "--set", "ON_ERROR_STOP=1", address]
        env = {"PGPASSWORD": self.password}
        return subprocess.run(command, input=sql, env=env, capture_output=True, text=True)


@contextlib.contextmanager
def postgres():
    initdb, server, database = _program("initdb"), _program("postgres"), Postgres()
    # PostgreSQL refuses to run as root, and another user can't enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="csarf-postgres-") as folder:
        log, password = Path(folder, "log"), Path(folder, "password")
        password.write_text(database.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(password, user)
        with log.open("w") as out:
            options = {"cwd": folder, "user": user, "stdout": out, "stderr": out}
            flags = ["--username=postgres", "--auth=scram-sha-256", f"--pwfile={password}"]
            flags += ["--encoding=UTF8", "--no-locale", "--no-sync"]
            made = subprocess.run([initdb, "-D", "data", *flags], **options)
            assert made.returncode == 0, log.read_text()
            flags = [f"--{key}={value}" for key, value in _SETTINGS.items()]
            flags += [f"--port={database.port}"]
            process = subprocess.Popen([server, "-D", "data", *flags], **options)

        def is_up():
            assert process.poll() is None, log.read_text()
            return database.attempt("SELECT 1").returncode == 0

        try:
            eventually(is_up, what=log.read_text)
            yield database
        finally:
            process.send_signal(signal.SIGQUIT)  # at once, and with its children
            process.wait(60)
