"""`python -m tests.formats.kill_migration FOLDER` migrates copies of set 1, and kills each.

Copy n dies by SIGKILL just before its nth call that touches the disk. The last one finishes.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

from csarf_service.state.folder import StateFolder
from tests.formats.stream import FIXTURES, config_of, unpacked

DISK_CALLS = {"execute", "write", "fsync", "replace", "rename", "unlink"}


def die_before_call(number):
    calls = itertools.count()

    def watch(_, event, function):
        is_ours = event == "c_call" and not isinstance(function.__self__, str)
        if is_ours and function.__name__ in DISK_CALLS and next(calls) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def main(target):
    StateFolder(config_of(unpacked(FIXTURES / "1", target / "warm"), "with-labels"))
    for number in itertools.count():
        config = config_of(unpacked(FIXTURES / "1", target / str(number)), "with-labels")
        if not (child := os.fork()):  # which saves loading the libraries each time
            die_before_call(number)
            StateFolder(config)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
