"""The commands for trying csarf with no data or Kafka. The tutorial's test runs them for real."""

import socket
from pathlib import Path


def test_a_simulated_history_never_takes_the_place_of_a_file(csarf):
    Path("history.csv").write_text("real")
    assert "exists" in csarf("simulate", "--output", "history.csv", status=2).err
    assert Path("history.csv").read_text() == "real"
    assert "--rate" in csarf("simulate", "--output", "new.csv", "--rate", "5", status=2).err


def test_the_trial_broker_names_a_port_that_is_taken(csarf):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        assert f"port {port}" in csarf("broker", "--port", port, status=2).err
