#!/usr/bin/env bash
# ./run.sh runs the demo, ./run.sh test runs the tests, and any other arguments go to sentiment-tf.
set -euo pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
venv="$root/.venv"
required_version="$(tr -d '[:space:]' <"$root/.python-version")"

has_required_version() {
  "$1" -c "import sys; sys.exit(sys.version_info[:2] != (${required_version/./, }))" 2>/dev/null
}

has_pip() {
  "$venv/bin/python" -m pip --version &>/dev/null
}

exit_with_error() {
  echo "Error: $1" >&2
  exit 1
}

# Prints $PYTHON, or else the first interpreter on PATH with the required version, or else one that uv provides.
find_python() {
  local candidate requirement="sentiment_tf needs Python $required_version, the newest that TensorFlow has a build for"
  if [[ -n "${PYTHON:-}" ]]; then
    has_required_version "$PYTHON" ||
      exit_with_error "$requirement, but PYTHON=$PYTHON is $("$PYTHON" -V 2>/dev/null || echo missing). Change or unset PYTHON."
    echo "$PYTHON"
    return
  fi
  while read -r candidate; do
    has_required_version "$candidate" && echo "$candidate" && return
  done < <(type -aP "python$required_version" python3 python)
  if command -v uv >/dev/null; then
    uv python find --system "$required_version" 2>/dev/null && return
    uv python install --no-bin "$required_version" >&2 && uv python find --system "$required_version" && return
    exit_with_error "$requirement, and uv could not install it. Install it from https://www.python.org/downloads/ and run: PYTHON=/path/to/python$required_version $0"
  fi
  exit_with_error "$requirement, and PATH has none. Install uv (pipx install uv, or see https://docs.astral.sh/uv/) and run $0 again, which then downloads it. Or name your own: PYTHON=/path/to/python$required_version $0"
}

# Ensures that .venv has pip and the required Python. An unusable .venv is moved, not deleted: it may be the user's.
prepare_venv() {
  local python backup_directory
  if has_required_version "$venv/bin/python"; then
    has_pip || "$venv/bin/python" -m ensurepip &>/dev/null || true
    has_pip && return
  fi
  python="$(find_python)"
  "$python" -c "import ensurepip, venv" 2>/dev/null ||
    exit_with_error "$python can't create an environment with pip. On Debian or Ubuntu, run: sudo apt install python$required_version-venv"
  python="$("$python" -c "import sys; print(sys._base_executable)")" # $python may be inside .venv, which is about to move.
  if [[ -e "$venv" || -L "$venv" ]]; then
    backup_directory="$(mktemp -d "$venv.old.XXXX")"
    mv "$venv" "$backup_directory"
    echo "$venv had no Python $required_version with pip, so it was moved into $backup_directory, which you may delete."
  fi
  "$python" -m venv "$venv"
}

# Installs the package with the extras $1 at the versions in constraints.txt, unless that installation is current.
install_package() {
  local stamp_file="$venv/.installed$1" expected_stamp
  expected_stamp="$root $(cat "$root/setup.cfg" "$root/constraints.txt" | cksum)"
  [[ -f "$stamp_file" && "$(<"$stamp_file")" == "$expected_stamp" ]] && has_required_version "$venv/bin/python" && return
  prepare_venv
  echo "Installing into $venv, which takes a few minutes once."
  # pip splits these variables at spaces, so the paths are relative.
  (cd "$root" && PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable ".$1")
  echo "$expected_stamp" | tee "$stamp_file" >"$venv/.installed"
}

if [[ "${1:-}" == test ]]; then
  install_package "[test]" >&2
  cd "$root"
  exec "$venv/bin/python" -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal "${@:2}"
fi

install_package "" >&2
SENTIMENT_TF_PROGRAM="$(printf %q "$0")" exec "$venv/bin/python" -m sentiment_tf "${@:-demo}"
