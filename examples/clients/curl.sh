#!/bin/sh
# The Open Inference Protocol's REST API from a shell.
# Usage: curl.sh [URL]
set -eu
model=${1:-http://localhost:8080}/v2/models/penguins

call() {
  curl --silent --show-error --fail-with-body --write-out '\n' "$@"
}

# The model's inputs, outputs and versions.
call "$model"

# Two penguins, as one tensor for each feature, and the three trees that counted most for each.
# Null is a missing value.
call --json @- "$model/infer" <<'JSON'
{
  "inputs": [
    {"name": "island", "datatype": "BYTES", "shape": [2], "data": ["Biscoe", "Dream"]},
    {"name": "bill_length_mm", "datatype": "FP64", "shape": [2], "data": [47.5, 37.2]},
    {"name": "bill_depth_mm", "datatype": "FP64", "shape": [2], "data": [15.0, 18.1]},
    {"name": "flipper_length_mm", "datatype": "FP64", "shape": [2], "data": [218, 178]},
    {"name": "body_mass_g", "datatype": "FP64", "shape": [2], "data": [4950, null]},
    {"name": "sex", "datatype": "BYTES", "shape": [2], "data": ["female", null]},
    {"name": "year", "datatype": "FP64", "shape": [2], "data": [2009, 2007]}
  ],
  "outputs": [
    {"name": "predict"}, {"name": "predict_proba"}, {"name": "indices"}, {"name": "contributions"}
  ],
  "parameters": {"top": 3}
}
JSON
