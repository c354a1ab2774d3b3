#!/usr/bin/env bash
# start.sh FOLDER trains one rank with that folder's framework. Unless an interpreter is named,
# it first installs FOLDER/requirements.txt into the user's cache.
set -euo pipefail

folder=$(cd "$1" && pwd)
python=${python:-${WEIR_PYTHON:-}}

if [[ -z $python ]]; then
  pins=$(sha256sum <"$folder/requirements.txt")
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/weir/recipes/${folder##*/}-${pins:0:12}
  python=$venv/bin/python
  mkdir -p "${venv%/*}"
  (
    flock 9  # One rank installs, and the others wait for it.
    if [[ ! -e $venv/ready ]]; then
      echo "Installing $folder/requirements.txt into $venv"
      python3 -m venv --clear "$venv"
      "$python" -m pip install --disable-pip-version-check -r "$folder/requirements.txt"
      touch "$venv/ready"
    fi
  ) 9>"$venv.lock"
fi

# Frameworks leave files in the folder they run in, and the recipe's own must stay as they are.
if [[ $python == */* && $python != /* ]]; then python=$PWD/$python; fi
if [[ -d ${WEIR_RUN_DIR:-} ]]; then cd "$WEIR_RUN_DIR"; fi
exec "$python" -B "${folder%/*}/code/train_${folder##*/}.py"
