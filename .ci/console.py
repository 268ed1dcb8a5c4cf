"""Tries Ctrl-C and colours on a terminal: `python3 .ci/console.py COMMAND...`, where the command starts `larkspur`."""

import os
import pty
import select
import signal
import sys
import tempfile
import termios
import time

ENDLESS = "[print('sta' + 'rted') for _ in [1]] + [0 for _ in range(1 << 40) if False]"
CTRL_C, CTRL_D, RED = "\x03", "\x04", "\x1b[91m"


def converse(arguments: list[str], *exchanges: tuple[str, str], **variables: str) -> tuple[int, str]:
    """The exit status and output of a run. Each exchange is some text to wait for, and the keys to press then."""
    process, terminal = pty.fork()
    if process == 0:
        os.environ.pop("NO_COLOR", None)
        os.execvpe(sys.argv[1], [*sys.argv[1:], *arguments], {**os.environ, "TERM": "xterm", **variables})
    termios.tcsetwinsize(terminal, (30, 200))
    shown, unread, waiting = "", 0, list(exchanges)
    while select.select([terminal], [], [], 60)[0]:
        try:
            shown += os.read(terminal, 4096).decode(errors="replace")
        except OSError:
            return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]), shown
        if waiting and waiting[0][0] in shown[unread:]:
            # The prompt can appear before the terminal is ready for keys.
            time.sleep(0.5)
            os.write(terminal, waiting.pop(0)[1].encode())
            unread = len(shown)
    os.kill(process, signal.SIGKILL)
    sys.exit(f"{arguments} stopped answering: {shown!r}")


def require(what: str, holds: bool, shown: str) -> None:
    if not holds:
        sys.exit(f"not true: {what}\n{shown!r}")
    print(what)


def main() -> None:
    status, shown = converse(["run", "-c", ENDLESS, "--cpu-profile", "profile"], ("started", CTRL_C))
    require("Ctrl-C stops a run, and says where", status == 130 and "<command>:1:" in shown, shown)
    require("its profile is written", os.path.getsize("profile") > 0, shown)
    stop = [(">>>", f"{ENDLESS}\r"), ("started", CTRL_C)]
    status, shown = converse(["repl"], *stop, *stop, (">>>", "6 * 707\r"), ("4242", CTRL_D))
    require("the REPL goes on after each Ctrl-C", status == 0 and shown.count("cancelled") == 2, shown)
    _, shown = converse(["run", "-c", "fail()"])
    require("errors are in colour", RED in shown, shown)
    _, shown = converse(["run", "-c", "fail()"], NO_COLOR="1")
    require("but not with NO_COLOR", "error: fail" in shown and RED not in shown, shown)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # The REPL keeps its history there.
        os.environ["HOME"] = folder
        main()
