#!/usr/bin/env bash
# Gathers all that noterep needs in one folder, from which install.sh installs it with no internet.
# Run it on the same system and Python as the machines it is for. It needs Java, g++ and make.
set -euo pipefail
usage="usage: [SPARK=3.5] [PYTHON=python3.11] deploy/bundle.sh FOLDER [core|cpu|gpu]"
out=$(realpath --canonicalize-missing "${1:?$usage}")
kind=${2:-cpu}
case $kind in
  core) extras=() ;;
  cpu | gpu) extras=(--extra networks --extra encoders) ;;
  *) echo "$usage" >&2 && exit 2 ;;
esac
mkdir "$out" # a new one, since every wheel in it gets installed
cd "$(dirname "$0")/.."

build=$(mktemp --directory)
trap 'rm -rf "$build"' EXIT
"${PYTHON:-python3}" -m venv "$build"
export PATH="$build/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet uv wheel "cmake<4"
wheels() { pip wheel --quiet --wheel-dir "$out/wheels" "$@"; }

uv pip compile --quiet --no-header --no-annotate pyproject.toml "${extras[@]}" \
  --group "spark-${SPARK:-4.1}" --constraint constraints.txt >"$build/pinned.txt"
left_out=horovod
if [[ $kind == gpu ]]; then
  left_out='horovod|tensorflow-cpu'
  wheels --constraint "$build/pinned.txt" "$(sed -n 's/^tensorflow-cpu==/tensorflow[and-cuda]==/p' "$build/pinned.txt")"
  export HOROVOD_GPU_OPERATIONS=NCCL
fi
grep -Ev "^($left_out)==" "$build/pinned.txt" >"$build/published.txt"
wheels --no-deps --requirement "$build/published.txt" .
uv pip install --quiet --no-cache --python "$build" --no-index --no-deps "$out"/wheels/*.whl

if [[ $kind != core ]]; then
  # Horovod publishes no wheel. It is built against this TensorFlow, with the variables in pyproject.toml.
  mapfile -t variables < <(python -c '
import pathlib, tomllib
settings = tomllib.loads(pathlib.Path("pyproject.toml").read_text())
for name, value in settings["tool"]["uv"]["extra-build-variables"]["horovod"].items():
    print(f"{name}={value}")')
  export "${variables[@]}"
  wheels --no-deps --no-build-isolation --no-cache-dir "$(grep '^horovod==' "$build/pinned.txt")"
fi

python -m noterep.jars --s3 "$out/jars"
mkdir "$out/jobs"
cp jobs/*.py "$out/jobs"
cp deploy/{install,pack}.sh "$out"
