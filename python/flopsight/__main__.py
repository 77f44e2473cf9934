"""The `flopsight` command: `cluster` runs here, and everything else is the executable's."""

import os
import sys

from flopsight._executable import find_executable


def _print_help() -> None:
    from flopsight._cluster.command import PURPOSE
    from flopsight._command import run

    before, heading, after = run(["--help"]).decode().partition("\nCommands:\n")
    commands, gap, footer = after.partition("\n\n")
    print(f"{before}{heading}{commands}\n  {'cluster':<28}{PURPOSE}{gap}{footer}", end="")


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["cluster"]:
        from flopsight._cluster.command import main as cluster

        return cluster(words[1:])
    try:
        executable = find_executable()
        if words in (["--help"], ["-h"]):
            _print_help()
            return 0
        # Python ignores these, and an ignored signal stays ignored across exec.
        import signal

        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(executable, ["flopsight", *words])
    except Exception as error:
        print(f"error: {error}", file=sys.stderr)
        return 3


if __name__ == "__main__":
    sys.exit(main())
