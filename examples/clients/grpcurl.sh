#!/bin/sh
# Hedgerow's own API from a shell. Reflection tells grpcurl the messages, so it needs no .proto.
# Usage: grpcurl.sh [HOST:PORT]
set -eu
address=${1:-localhost:8081}

call() {
  grpcurl -plaintext -d @ "$address" "hedgerow.v1.PredictionService/$1"
}

# The model's features, classes and versions.
call DescribeModel <<'JSON'
{"model": "penguins"}
JSON

# Two penguins, and the three trees that counted most for each. Null is a missing value.
call Predict <<'JSON'
{
  "model": "penguins",
  "top": 3,
  "rows": [
    {"island": "Biscoe", "bill_length_mm": 47.5, "bill_depth_mm": 15.0,
     "flipper_length_mm": 218, "body_mass_g": 4950, "sex": "female", "year": 2009},
    {"island": "Dream", "bill_length_mm": 37.2, "bill_depth_mm": 18.1,
     "flipper_length_mm": 178, "body_mass_g": null, "sex": null, "year": 2007}
  ]
}
JSON
