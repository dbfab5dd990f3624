"""A learner and its scorers, as processes."""

from tests.ports import free_port

ADMIN = {"Authorization": "Bearer admin-key"}


class Deployment:
    """One learner, on a port that outlives it, and scorers by name."""

    def __init__(self, launch, write_config, session_ms=3000):
        self._launch, self._write_config = launch, write_config
        self._port = free_port()
        self.sections = {
            "kafka.client": {"session.timeout.ms": session_ms, "heartbeat.interval.ms": 500}
        }

    def start(self, name, wait=True, **sections):
        role = "learner" if name == "learner" else "scorer"
        own = {
            "state": {"directory": name, "checkpoint_seconds": 0.5},
            "scorer": {"learner_url": f"http://127.0.0.1:{self._port}", "api_key": "admin-key"},
        }
        if role == "learner":
            own["http"] = {"admin_keys": ["admin-key"]}
        config = self._write_config(f"{name}.toml", **own | self.sections | sections)
        port = self._port if role == "learner" else 0
        running = self._launch("serve", "--config", config, "--role", role, port=port)
        if wait:
            running.ready().http.headers.update(ADMIN)
        return running
