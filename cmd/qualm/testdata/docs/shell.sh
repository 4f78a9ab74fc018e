# shellcheck shell=bash
# The shell in which the manual's examples run.
set -euo pipefail

curl() { command curl --fail --silent --show-error "$@"; }

go() { (cd "$CLONE" && exec go "$@"); }

# A server takes the test's address, and runs until the page's script ends.
qualm() {
  if [ "$1" = serve ]; then
    (exec qualm "$@" --web.listen-address "$ADDRESS") >>"$WORK/serve.log" 2>&1 &
    echo $! >>"$WORK/servers.pid"
  else
    command qualm "$@"
  fi
}
