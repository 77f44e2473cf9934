# shellcheck shell=bash
# Sourced by test_page and lint_page: installs what they need, if it is missing.

# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/common.sh"

install_node_packages() {
  need node nodejs
  need npm npm
  cd "$ROOT" || return
  cmp -s package-lock.json node_modules/.installed && return
  npm ci --silent --no-audit --no-fund --ignore-scripts >&2
  cp package-lock.json node_modules/.installed
}
