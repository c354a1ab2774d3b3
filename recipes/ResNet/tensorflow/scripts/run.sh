#!/usr/bin/env bash
# Called for each rank, with the settings in the environment.
here=$(dirname "$0")
exec bash "$here/../../start.sh" "$here/.."
