"""The signals that stop a server gently."""

import signal


def draining_signals() -> list[signal.Signals]:
    """SIGHUP is one, unless it is ignored, as under `nohup`."""
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, *hangup]
