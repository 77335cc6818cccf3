"""Time a peer on a sample of the boosters of many.R.

Usage: many_peers.py PEER TABLE GRID
Prints the seconds for one booster, and the mean held-out loss. xgboost trains each configuration on
one fold, on the GPU. LightGBM trains each on all folds, in a process for each core. Neither is
charged for binning.
"""

import csv
import gzip
import multiprocessing
import os
import sys
import time
from functools import cache
from typing import Any

import numpy as np

FOLDS, ROUNDS = 8, 300
Config = dict[str, float]


@cache
def read_table() -> tuple[np.ndarray, np.ndarray, list[int], bool]:
    """The training rows, their outcome, the categorical columns, and whether there are classes."""
    with gzip.open(sys.argv[2], "rt") as file:
        names, *rows = csv.reader(file)
    table = np.array([[float(cell or "nan") for cell in row] for row in rows if row[-1] == "0"])
    factors = [j for j, name in enumerate(names[:-2]) if name[0] == "f"]
    return table[:, :-2], table[:, -2], factors, names[-2][0] == "f"


def held_out(fold: int) -> np.ndarray:
    return np.arange(len(read_table()[1])) % FOLDS == fold


def loss(fold: int, predicted: np.ndarray) -> float:
    _, y, _, classes = read_table()
    y = y[held_out(fold)]
    if classes:
        return float(-np.mean(np.log(np.where(y == 1, predicted, 1 - predicted))))
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def time_xgboost(grid: list[Config]) -> tuple[float, list[float]]:
    import xgboost as xgb

    x, y, factors, classes = read_table()
    kinds = {
        "feature_types": ["c" if j in factors else "q" for j in range(x.shape[1])],
        "enable_categorical": True,
    }
    fixed = {"device": "cuda", "objective": "binary:logistic" if classes else "reg:squarederror"}
    seconds, losses = 0.0, []
    for number, config in enumerate(grid):
        held = held_out(number % FOLDS)
        train, test = xgb.DMatrix(x[~held], y[~held], **kinds), xgb.DMatrix(x[held], **kinds)
        params: dict[str, Any] = config | fixed | {"max_depth": int(config["max_depth"])}
        xgb.train(params, train, 1)
        start = time.perf_counter()
        losses.append(loss(number % FOLDS, xgb.train(params, train, ROUNDS).predict(test)))
        seconds += time.perf_counter() - start
    return seconds / len(grid), losses


def run_lightgbm(config: Config, fold: int) -> tuple[float, float]:
    import lightgbm as lgb

    x, y, factors, classes = read_table()
    held, depth = held_out(fold), int(config["max_depth"])
    params: dict[str, Any] = config | {
        "objective": "binary" if classes else "regression",
        "max_depth": depth,
        "num_leaves": 2**depth,
        "subsample_freq": 1,
        "min_data_in_leaf": 1,
        "num_threads": 1,
        "verbose": -1,
    }
    train = lgb.Dataset(x[~held], y[~held], categorical_feature=factors, params=params).construct()
    start = time.perf_counter()
    predicted = lgb.train(params, train, ROUNDS).predict(x[held], num_threads=1)
    return time.perf_counter() - start, loss(fold, predicted)


def time_lightgbm(grid: list[Config]) -> tuple[float, list[float]]:
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.Pool(cores) as pool:
        results = pool.starmap(
            run_lightgbm, [(config, k) for config in grid for k in range(FOLDS)], 1
        )
    return float(np.mean([seconds for seconds, _ in results])) / cores, [own for _, own in results]


if __name__ == "__main__":
    with open(sys.argv[3]) as source:
        configs = [
            {name: float(value) for name, value in row.items()} for row in csv.DictReader(source)
        ]
    each, held_out_losses = {"xgboost": time_xgboost, "lightgbm": time_lightgbm}[sys.argv[1]](
        configs
    )
    print(each, np.mean(held_out_losses), sep="\n")
