#!/usr/bin/env bash
# Installs noterep from the folder that bundle.sh made, which this script is in. It needs no internet.
set -euo pipefail
prefix=$(realpath --canonicalize-missing "${1:?usage: [PYTHON=python3.11] install.sh PREFIX}")
bundle=$(dirname "$0")

"${PYTHON:-python3}" -m venv "$prefix"
"$prefix/bin/pip" install --quiet --disable-pip-version-check --no-index --no-deps --force-reinstall \
  "$bundle"/wheels/*.whl
cp --recursive "$bundle/jars" "$bundle/jobs" "$prefix"
echo "Installed. To use it: export PATH=$prefix/bin:\$PATH NOTEREP_JARS=$prefix/jars"
