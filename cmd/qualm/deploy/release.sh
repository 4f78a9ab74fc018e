#!/usr/bin/env bash
# Builds the archives, the Debian packages and their checksums into dist/, which it replaces.
#
#   [VERSION=1.2.3] [OUT=NEW-FOLDER] release.sh [OS/ARCH...]
set -euo pipefail
[ -z "${OUT-}" ] || OUT=$(realpath --canonicalize-missing "$OUT")
cd "$(dirname "$0")/../../.."

all=({linux,darwin,windows}/{amd64,arm64})
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

fail() {
  echo "release.sh: $*" >&2
  exit 2
}

[ $# -gt 0 ] || set -- "${all[@]}"
for target; do
  [[ $target != *" "* && " ${all[*]} " == *" $target "* ]] || fail "'$target' is no target; choose from ${all[*]}"
done
semver='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$'
[[ -z ${VERSION-} || $VERSION =~ $semver ]] || fail "VERSION is '$VERSION'; write it like 1.2.3 or 1.2.3-rc.1"
[ ! -e "${OUT-}" ] || fail "OUT is '$OUT'; name a folder that does not exist yet"

# A release runs on every processor of its target, whatever the caller builds for.
unset GOOS GOARCH
export CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 TZ=UTC
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# compile FILE [FLAG...]. Go works out the version and the revision from the clone.
compile() { go build -trimpath -buildvcs=true -o "$@" ./cmd/qualm; }

# The packages' configuration and completions come from the program itself.
export STAGE=$work/stage
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH
compile "$work/qualm" -ldflags '-s -w'
"$work/qualm" init "$STAGE/etc" >/dev/null
for shell in bash zsh fish; do
  "$work/qualm" completion "$shell" >"$STAGE/completion.$shell"
done
VERSION=${VERSION:-$("$work/qualm" --version | awk 'NR == 1 {print $3}')}
[[ $VERSION =~ $semver ]] || fail "Go found no version in this checkout; set VERSION"
export VERSION=${VERSION#v}

mkdir "$work/dist"
for target; do
  os=${target%/*} arch=${target#*/}
  name=qualm-$VERSION.$os-$arch
  echo "Building $name"
  mkdir "$work/$name"
  GOOS=$os GOARCH=$arch compile "$work/$name/" -ldflags "-s -w -X github.com/prometheus/common/version.Version=$VERSION"
  git -c tar.umask=022 archive HEAD README.md CHANGELOG.md docs mixins/rendered dashboards/json dashboards/provisioning | tar -x -C "$work/$name"
  # With fixed times and order, a commit always gives the same checksums.
  find "$work/$name" -exec touch --date "@$SOURCE_DATE_EPOCH" {} +
  if [ "$os" = windows ]; then
    (cd "$work" && find "$name" | LC_ALL=C sort | zip -qX -@ "dist/$name.zip")
  else
    tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/dist/$name.tar.gz" "$name"
  fi
  if [ "$os" = linux ]; then
    ARCH=$arch FILES=$work/$name go run "$nfpm" package --config cmd/qualm/deploy/debian/nfpm.yml --packager deb --target "$work/dist" >/dev/null
  fi
done
(cd "$work/dist" && sha256sum -- * >../sha256sums.txt && mv ../sha256sums.txt .)

# Only now, so that a failed build leaves the last release whole.
[ -n "${OUT-}" ] || rm -rf dist
mv --no-target-directory "$work/dist" "${OUT:=dist}"
ls "$OUT"
