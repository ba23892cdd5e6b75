"""The long differential run: both engines over generated recipes.

python -m benchmarks.agreement [RECIPES] [FIRST]
"""

import random
import sys
from collections import Counter

from pipeline_viz.engines.tensorflow.startup import import_tensorflow
from tests.engines.agreement import compare_engines
from tests.generated import random_recipe


def main() -> int:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    outcomes: Counter[str] = Counter()
    for number in range(first, first + count):
        text = random_recipe(random.Random(number))
        outcome = compare_engines(text, seed=number)
        outcomes[outcome] += 1
        if outcome == "differ":
            print(f"# recipe {number} differs\n{text}", flush=True)
        if (number + 1) % 1000 == 0:
            print(number + 1, dict(outcomes), file=sys.stderr, flush=True)
    print(f"TensorFlow {import_tensorflow().__version__}, {count:,} recipes: {dict(outcomes)}")
    return int(outcomes["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
