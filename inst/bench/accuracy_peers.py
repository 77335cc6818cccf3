"""Prints the held-out losses of xgboost, LightGBM and CatBoost with default arguments.

accuracy.R runs it on a CSV file of `fold`, `y` and the predictors. The name of a column of levels,
the outcome included, starts with "f"; its values are level numbers.
"""

import sys
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost


def held_out_loss(model: Any, x: pd.DataFrame, y: pd.Series, held: pd.Series) -> float:
    model.fit(x[~held], y[~held])
    if y.name == "y":
        return float(np.sqrt(np.mean((model.predict(x[held]) - y[held]) ** 2)))
    chances = model.predict_proba(x[held])[np.arange(held.sum()), y[held]]
    return float(-np.mean(np.log(np.maximum(chances, 1e-15))))


def main(path: str, folds: int, threads: int) -> None:
    x = pd.read_csv(path)
    fold = x.pop("fold")
    y = x.pop("y") if "y" in x else x.pop("fy") - 1
    kind = "Regressor" if y.name == "y" else "Classifier"
    factors = [name for name in x if name.startswith("f")]
    as_categories = x.astype(dict.fromkeys(factors, "Int64")).astype(
        dict.fromkeys(factors, "category")
    )
    # CatBoost takes a missing level only as a level of its own.
    as_numbers = x.fillna(dict.fromkeys(factors, 0)).astype(dict.fromkeys(factors, int))
    for_catboost = {"cat_features": factors, "thread_count": threads}
    for_catboost |= {"verbose": 0, "allow_writing_files": False}
    peers = [
        (xgboost, "XGB", as_categories, {"enable_categorical": True, "n_jobs": threads}),
        (lightgbm, "LGBM", as_categories, {"verbose": -1, "n_jobs": threads}),
        (catboost, "CatBoost", as_numbers, for_catboost),
    ]
    for package, prefix, table, arguments in peers:
        make = getattr(package, prefix + kind)
        losses = [held_out_loss(make(**arguments), table, y, fold == k + 1) for k in range(folds)]
        print(np.mean(losses))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
