"""The signals that ask a process to end."""

import signal
import sys


def list_termination_signals() -> list[signal.Signals]:
    """SIGTERM and SIGHUP, except one that the parent process chose to ignore, as `nohup` does."""
    numbers = [signal.SIGTERM]
    if sys.platform != "win32":
        numbers.append(signal.SIGHUP)
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
