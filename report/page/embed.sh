#!/usr/bin/env bash
# embed.sh STYLE LICENCE LIBRARY MODULE...: prints the definitions for assets.h.
#
# The modules become one script by losing their imports and exports, so that the
# build needs no bundler. Their top-level names must therefore all differ.
set -euo pipefail

define() {
  printf 'const char %s[] = R"asset(' "$1"
  cat
  echo ')asset";'
}

echo '#include "report/page/assets.h"'
echo 'namespace flopsight {'
define kPageStyle <"$1"
{ echo '/*' && cat "$2" && echo '*/' && cat "$3"; } | define kChartLibrary
awk '/^import / { skipping = 1 }
     skipping { skipping = !/;$/; next }
     { sub(/^export /, ""); print }' "${@:4}" | define kPageScript
echo '}'
