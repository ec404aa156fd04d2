"""The same as `switchnet run`."""

import sys

from switchnet.runners.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]], prog_name="switchnet")
