"""Prints xgboost's predictions for the rows of a JSON file, given as a pandas data frame."""
import json
import sys

import pandas
import xgboost

with open(sys.argv[2], encoding="utf-8") as file:
    frame = pandas.DataFrame(json.load(file))
for name in frame.select_dtypes(exclude=["number", "bool"]):
    # Only the labels that occur, and not in the fit's order.
    frame[name] = pandas.Categorical(frame[name], sorted(set(frame[name].dropna()), reverse=True))
print(*xgboost.Booster(model_file=sys.argv[1]).inplace_predict(frame).ravel(order="F"), sep="\n")
