"""How far are the shortcuts for large jobs from the exact figures?"""

import itertools
import sys

from tests.approximations import error_of_bands, error_of_cells

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for is_timed, adjusters in itertools.product((False, True), (0, 1, 2, 5, 10)):
        if not is_timed and not adjusters:
            continue
        kind = f"{adjusters} adjusters, timed {is_timed}"
        share, errors = error_of_bands(100_000, adjusters, is_timed)
        print(f"{kind}: banded sums are off by {share:.3%}, {errors:.3f} standard errors")
        for cells in (2048, 100_000) if adjusters <= 2 else (2048,):
            off = error_of_cells(100_000, adjusters, is_timed, cells)
            result = "not merged" if off is None else "ratios are off by {:.2%}, {:.2f} standard errors".format(*off)
            print(f"{kind}, {cells} cells wanted: {result}")
