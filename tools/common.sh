# shellcheck shell=bash
# Sourced by the scripts in this folder: where the project and its tools live.

ROOT=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
TOOLS_HOME=${FLOPSIGHT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/flopsight}
export ROOT TOOLS_HOME
export PATH=$PATH:$TOOLS_HOME/bin
