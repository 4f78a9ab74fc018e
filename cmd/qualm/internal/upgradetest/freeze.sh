#!/bin/sh
# Freezes stores into testdata/FOLDER with the code of a commit. It needs redis-server.
set -eu
commit=${1:?usage: freeze.sh COMMIT FOLDER}
folder=${2:?usage: freeze.sh COMMIT FOLDER}

cd "$(dirname "$0")"
here=$PWD
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git -C "$(git rev-parse --show-toplevel)" archive "$commit" | tar -x -C "$source"

internal=$source/cmd/qualm/internal
rm -rf "$internal/upgradetest"
mkdir "$internal/upgradetest"
for name in compare freeze mocks redis rig story transcript; do
  cp "${name}_test.go" "$internal/upgradetest"
done
# The first release lacks this helper.
[ -e "$internal/server/servertest/tick.go" ] || cp ../server/servertest/tick.go "$internal/server/servertest"

cd "$internal/upgradetest"
go test -count=1 -parallel=4 -run '^TestFreeze$' . -freeze "$here/testdata/$folder"
