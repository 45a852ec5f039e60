"""Does the review find what was planted, and nothing where there is nothing?"""

from tests.simulations import NULL_JOBS, false_alarms, recovery
from tests.workloads import public_table


def main():
    for kind in ("categories", "numeric", "correlated"):
        print(
            "planted, {}: {:.1%} found, {:.1%} of the shortlist is something else".format(
                kind, *recovery(kind, range(50))
            )
        )
    others = {"bh": {"correction": "bh"}, "permutation": {"correction": "permutation", "permutations": 99}}
    jobs = NULL_JOBS | {name: {"algorithm": "apriori"} | options for name, options in others.items()}
    for file, outcome in (("framingham.csv", "TenYearCHD"), ("cleveland.csv", "num")):
        for name, job in jobs.items():
            print(f"shuffled, {file}, {name}: {false_alarms(public_table(file), outcome, job, 200)} of 200", flush=True)


if __name__ == "__main__":
    main()
