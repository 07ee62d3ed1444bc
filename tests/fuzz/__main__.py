"""Compares TensorFlow with converted files on random graphs, and shrinks what fails.

From the repository's root: PYTHONPATH=tests python -m fuzz --seeds 0:500
"""

import argparse
import sys
import time
from collections import defaultdict

import conftest  # noqa: F401 (quietens TensorFlow, so it comes first)
from written import TARGETS

from fuzz.generate import generate
from fuzz.judge import judge, smallest_failure
from fuzz.trial import FAULTS


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def parse_arguments():
    parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="0:200", metavar="A[:B]")
    parser.add_argument("--target", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--verify", action="store_true", help="convert with verification on")
    parser.add_argument("--no-shrink", action="store_true", help="only count the verdicts")
    parser.add_argument("--show", action="store_true", help="print every graph in full")
    return parser.parse_args()


def print_summary(seeds_by_kind):
    for (target, verdict), kinds in sorted(seeds_by_kind.items()):
        print(f"{target} {verdict}: {sum(map(len, kinds.values()))}")
        for kind, seeds in sorted(kinds.items(), key=lambda item: -len(item[1])):
            if kind:
                print(f"  {len(seeds):4} {kind} (seeds {', '.join(map(str, seeds[:5]))})")


def main():
    arguments = parse_arguments()
    seeds_by_kind = defaultdict(lambda: defaultdict(list))
    start = time.monotonic()
    for seed in arguments.seeds:
        program = generate(seed)
        if arguments.show:
            print(f"# seed {seed}\n{program}\n", flush=True)
        for target, outcome in judge(program, arguments.target, arguments.verify).items():
            kinds, kind = seeds_by_kind[target, outcome.verdict], outcome.kind
            if (
                outcome.verdict in ("refused", *FAULTS)
                and kind not in kinds
                and not arguments.no_shrink
            ):
                smallest, outcome = smallest_failure(program, target, outcome, arguments.verify)
                if outcome.verdict == "wrong":  # No message tells these apart, but the steps do.
                    kind += ": " + " + ".join(dict.fromkeys(s.recipe for s in smallest.steps))
                if kind not in kinds:
                    print(f"# seed {seed}, {target}, {outcome.verdict}: {outcome.detail}")
                    print(f"{smallest}\n", flush=True)
            kinds[kind].append(seed)
    print_summary(seeds_by_kind)
    print(f"{len(arguments.seeds)} graphs in {time.monotonic() - start:.0f} s")
    return any(verdict in FAULTS for _, verdict in seeds_by_kind)


if __name__ == "__main__":
    sys.exit(main())
