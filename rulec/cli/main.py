"""How the `rulec` command starts and stops. It imports little, so that a signal is handled from the first moment."""

import atexit
import gc
import signal
import sys


def main() -> None:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        """Leaving by an exception removes half-written files."""
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")):
        if signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves it.
            signal.signal(number, stop)
    # Left alone, the collector spends a fifth of a small job on the modules, as they load and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        from rulec.cli.commands import run

        run(sys.argv[1:])
    except (Exception, KeyboardInterrupt):
        # A library that is interrupted may raise an error of its own instead.
        if not received:
            raise
        sys.exit(128 + received[0])
