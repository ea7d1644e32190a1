#!/usr/bin/env bash
# Rewrites constraints.txt from setup.cfg, with uv. Existing pins are kept; pass --upgrade for the latest releases.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The universal resolution covers every platform. setuptools is the build backend.
echo setuptools | uv pip compile setup.cfg - --all-extras --universal --python="$(<.python-version)" --quiet \
  --no-annotate --custom-compile-command=tools/update_constraints.sh --output-file=constraints.txt "$@"
