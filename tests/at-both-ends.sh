#!/usr/bin/env bash
# Runs the agent's tests with the oldest Python and SQLite that Vedette supports, and then with the newest.
# Any arguments go to pytest, in place of the usual choice of tests.
set -euo pipefail
cd "$(dirname "$0")/.."

oldest_python=3.11 oldest_sqlite=3.34.0 newest_python=3.14
folder=$(realpath -m "${ENDS:-.venv/ends}")
# The `dev` extra would bring torch.
tools=(pytest pytest-timeout hypothesis jsonschema ocsf-json-schema playwright pysigma-backend-sqlite scikit-learn scipy stix2)
conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "error: this needs micromamba, mamba or conda, to fetch other versions of Python and SQLite" >&2
  exit 1
}

fetch() {
  local prefix=$folder/${1/=/-}
  [ -d "$prefix" ] || "$conda" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

test_with() {
  local python=$folder/python-$1/bin/python
  shift
  "$python" -c 'import platform, sqlite3; print("Python", platform.python_version(), "and SQLite", sqlite3.sqlite_version)'
  if [ $# -gt 0 ]; then
    "$python" -m pytest "$@"
  else
    "$python" -m pytest -m "not slow" tests/agent tests/feature_spec || return
    # The daemon, workers and migrations. To fine-tune a stored model needs the `train` extra.
    "$python" -m pytest -m slow tests/agent/daemon/test_service.py tests/agent/replay tests/released -k "not a_model and not fine_tuned"
  fi
}

fetch "sqlite=$oldest_sqlite"
for version in $oldest_python $newest_python; do
  fetch "python=$version" pip
  "$folder/python-$version/bin/python" -m pip install --quiet --constraint constraints.txt --editable . "${tools[@]}"
done

status=0
# Python is linked to two functions that the old library lacks. Vedette calls neither, and the second library has them.
LD_PRELOAD="$folder/sqlite-$oldest_sqlite/lib/libsqlite3.so $folder/python-$oldest_python/lib/libsqlite3.so" \
  test_with $oldest_python "$@" || status=1
test_with $newest_python "$@" || status=1
exit $status
