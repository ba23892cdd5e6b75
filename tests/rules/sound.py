"""Random recipes with nothing wrong, for measuring false alarms."""

import json
import math
import random


def sound_recipe(rng: random.Random, largest: int = 10**6) -> str:
    workers = rng.choice([1, 1, 1, 2, 4, 8])
    size = round(math.exp(rng.uniform(math.log(10), math.log(largest))))
    size = max(size, 10 * workers)
    split = rng.random() < 0.3
    unit = workers * (5 if split else 1)
    size = -(-size // unit) * unit
    source = {"size": size}
    if rng.random() < 0.6:
        source["classes"] = _classes(rng, size)
    ops = _reading(rng, source, workers, split)
    trained = size * 4 // 5 if split else size
    iterator = rng.choice(["fresh", "fresh", "rebuild", "continue"])
    training, loop = _training(
        rng, trained // workers, iterator, sharded=any(op == "shard" for op in ops), workers=workers
    )
    recipe = {"source": source, "workers": workers, "loop": loop, "ops": [*ops, *training]}
    if split:
        once = {
            "shuffle": {"buffer_size": "100%", "seed": rng.randrange(100), "reshuffle_each_iteration": False}
        }
        recipe["ops"] = [*ops, once]
        evaluation = [{"skip": trained}, *["shard"] * (workers > 1), {"batch": rng.choice([1, 7, 32])}]
        recipe["streams"] = {"train": [{"take": trained}, *training], "val": evaluation}
    if rng.random() < 0.2:
        recipe["global_seed"] = rng.randrange(1000)
    return json.dumps(recipe)


def _classes(rng, size):
    count = rng.choice([each for each in (2, 3, 5, 10, 100, 1000) if each <= size])
    if rng.random() < 0.7:
        return count
    cuts = sorted(rng.sample(range(1, size), count - 1))
    return [stop - start for start, stop in zip([0, *cuts], [*cuts, size], strict=True)]


def _reading(rng, source, workers, split):
    if rng.random() < 0.7:
        return ["map"] * rng.randrange(2)
    source["files"] = files = rng.choice([count for count in (1, 2, 4, 8, 16, 64) if count <= source["size"]])
    by_file = workers > 1 and not split and files % workers == 0 and source["size"] % files == 0
    first = {"list_files": {"shuffle": workers == 1 and not split}}
    return [first, *["shard"] * by_file, {"interleave": {"cycle_length": rng.choice([1, 2, 16])}}]


def _training(rng, share, iterator, sharded, workers):
    size = rng.choice([each for each in (1, 2, 3, 5, 8, 10, 32, 100, 256) if each <= share])
    seed = rng.choice(
        [None, None, f"{rng.randrange(1000)} + epoch", f"{rng.randrange(1000)} + worker + epoch"]
    )
    shuffle = {"shuffle": {"buffer_size": rng.choice(["100%", share, 2 * share]), "seed": seed}}
    batch = {"batch": {"batch_size": size, "drop_remainder": rng.random() < 0.4}}
    start = [*["shard"] * (workers > 1 and not sharded), *["cache"] * rng.randrange(2), shuffle]
    start += [{"map": {"random": True}}] * rng.randrange(2)
    loop = {"epochs": rng.choice([1, 1, 2, 3]), "iterator": iterator}
    style = "steps" if iterator == "continue" else rng.choice(["once", "once", "repeat", "endless", "steps"])
    if style == "steps":
        loop["steps_per_epoch"] = max(1, share // size // rng.choice([1, 1, 1, 3]))
    repeat = {"repeat": 2 if style == "repeat" else -1}
    middle = [batch] if style == "once" else rng.choice([[repeat, batch], [batch, repeat]])
    return [*start, *middle, *["prefetch"] * rng.randrange(2)], loop
