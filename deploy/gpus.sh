#!/usr/bin/env bash
# Tells Spark which GPUs this machine or pod has: spark.executor.resource.gpu.discoveryScript.
set -euo pipefail
addresses=$(nvidia-smi --query-gpu=index --format=csv,noheader | sed 's/.*/"&"/' | paste --serial --delimiters=,)
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
