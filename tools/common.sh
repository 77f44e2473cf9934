# shellcheck shell=bash
# Sourced by the scripts in this folder: where the project and its tools live,
# and how to install what is missing.

ROOT=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
TOOLS_HOME=${FLOPSIGHT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/flopsight}
export ROOT TOOLS_HOME
export PATH=$PATH:$TOOLS_HOME/bin

apt_install() {
  if ! command -v dpkg-query >/dev/null; then
    echo "setup: no apt here; assuming that the equivalents of these are installed: $*" >&2
    return
  fi
  local installed missing=() package sudo=()
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "setup: installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need PROGRAM PACKAGE...: a program from elsewhere than apt will do.
need() {
  command -v "$1" >/dev/null || apt_install "${@:2}"
}

# make_venv FOLDER
make_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv "$1"
}
