"""Does the shortlist say what is true of a table, and nothing where there is nothing?"""

import sys

from tests import simulations
from tests.simulations import NULL_JOBS, SHAPES, additive_figures, false_alarms, recovery
from tests.workloads import public_table

# Other tables than those of the tests.
FIRST_SEED = 1000


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def additive():
    runs = [(300, {}), (1000, {}), (5000, {}), (1000, {"holdout": 0.5})]
    runs += [(1000, {"algorithm": "subgroups"}), (1000, {"algorithm": "emerging"}), (1000, {"min_confidence": 0.25})]
    for rows, options in runs:
        figures = additive_figures(seeds(100), rows, **options)
        print(f"additive, {rows} rows {options}:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


def shapes():
    for shape in SHAPES:
        print(f"{shape.__name__}: {simulations.shapes_found(shape, seeds(100))} of 100")


def gaps():
    print(f"noise lab: in {simulations.noise_labs_listed(seeds(200))} of 200")
    print("RR 3 with 40% missing: {:.2f}, covered in {:.0%}".format(*simulations.gappy_factor_figures(seeds(100))))


def planted():
    for kind in ("categories", "numeric", "correlated"):
        found, others = recovery(kind, seeds(50))
        print(f"planted, {kind}: {found:.1%} found, {others:.1%} of the shortlist is something else")


def shuffled():
    others = {"bh": {"correction": "bh"}, "permutation": {"correction": "permutation", "permutations": 99}}
    jobs = NULL_JOBS | {name: {"algorithm": "apriori"} | options for name, options in others.items()}
    for file, outcome in (("framingham.csv", "TenYearCHD"), ("cleveland.csv", "num")):
        frame = public_table(file)
        for name, job in jobs.items():
            complete, gappy = (false_alarms(frame, outcome, job, 200, with_gaps) for with_gaps in (False, True))
            print(f"shuffled, {file}, {name}: {complete} of 200, and {gappy} with gaps that depend on the outcome")


PARTS = {part.__name__: part for part in (additive, shapes, gaps, planted, shuffled)}

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
