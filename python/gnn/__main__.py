"""The `gnn` command."""

import signal
import sys

from gnn import _native


def main() -> int:
    # Python's handler would keep Ctrl-C waiting until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["gnn", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
