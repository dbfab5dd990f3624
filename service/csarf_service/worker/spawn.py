"""Starting one of the service's own processes."""

import signal
import socket
import subprocess
import sys

# A child inherits these blocked. So when a whole process group is signalled, the parent alone acts.
_PARENTS_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def spawn(module: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """The module's one argument is the other end of the socket."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-P", "-m", module, str(theirs.fileno())]
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _PARENTS_SIGNALS)
    try:
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL), ours
    finally:
        theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
