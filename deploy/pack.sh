#!/usr/bin/env bash
# Packs a virtual environment for `spark-submit --archives`. Its Python must be on every worker, at the same path.
# It is always gzip: Spark refuses a plain tar that links to that Python. Level 0 is the quickest on a fast network.
set -euo pipefail
usage="usage: pack.sh ENVIRONMENT ARCHIVE.tar.gz [LEVEL]"
environment=${1:?$usage}
archive=${2:?$usage}
level=${3:-1}

if ! compgen -G "$environment/lib/python*/site-packages/noterep/__init__.py" >/dev/null; then
  echo "$environment has no copy of noterep. An editable install only points at the checkout: use install.sh." >&2
  exit 2
fi
# The POSIX format keeps exact times, by which numba knows that its compiled kernels are current.
# Workers have Spark's jars, get the others from the driver, and compile no C++.
tar --create --format=posix --directory "$environment" \
  --exclude=./jars --exclude=site-packages/pyspark/jars --exclude=site-packages/tensorflow/include . |
  "$environment/bin/python" -c '
import gzip, shutil, sys
with gzip.open(sys.argv[1], "wb", int(sys.argv[2])) as archive:
    shutil.copyfileobj(sys.stdin.buffer, archive, 1 << 20)' "$archive" "$level"
