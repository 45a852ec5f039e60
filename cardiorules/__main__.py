"""The command line, run as `python -m cardiorules`."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        # `-m` puts the current folder first, where a file of the user's could stand in for any module.
        del sys.path[0]

    from cardiorules.cli import main

    main(prog_name="cardiorules")
