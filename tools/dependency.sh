#!/usr/bin/env bash
# Tries the committed tree as a dependency, with no network: from a git URL and
# from a module zip. Then prints what importing it costs.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/proxkernel/prox
version=v0.0.1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(cd "$checkout" && go mod download)
others=file://$(go env GOMODCACHE)/cache/download
export GOFLAGS=-modcacherw GOSUMDB=off
git init -q --bare "$work/repo"
git -C "$work/repo" fetch -q --update-shallow "$checkout" HEAD:refs/heads/main HEAD:refs/tags/$version
git -C "$work/repo" symbolic-ref HEAD refs/heads/main
cd "$work"

echo "From a git URL:"
GOMODCACHE=$work/from-git GOPROXY=$others GOPRIVATE=$module \
	GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/repo.insteadOf" GIT_CONFIG_VALUE_0=https://$module \
	go run $module/examples/batch@$version

echo "From the module zip that the go command has just built:"
export GOMODCACHE=$work/from-zip GOPROXY=file://$work/from-git/cache/download,$others
go run $module/examples/batch@$version

mkdir -p user/{none,one,all} && cd user
cat >none/main.go <<GO
package main

import "fmt"

func main() { fmt.Println([]float64{1}) }
GO
cat >one/main.go <<GO
package main

import (
	"fmt"

	f64 "$module/kernels/float64"
)

func main() {
	x := []float64{1}
	f64.SoftThreshold(x, x, 0.5)
	fmt.Println(x)
}
GO
cat >all/main.go <<GO
package main

import (
	_ "$module"
	_ "$module/penalty"
	_ "$module/set"
)

func main() {}
GO
go mod init example.com/user 2>/dev/null
go get $module@$version 2>/dev/null
go build -mod=mod -o bin/ ./...

growth=$((($(wc -c <bin/one) - $(wc -c <bin/none)) / 1000))
echo "One kernel adds $growth KB to a program."
[ "$growth" -lt 200 ]

GODEBUG=inittrace=1 bin/all 2>&1 | awk -v module=$module '
	index($2, module) == 1 { total += $5 }
	END { printf "The catalogue takes %.2f ms at start-up.\n", total }'

cd "$checkout"
export GOCACHE=$work/cache
ours=(. ./kernels ./lp ./penalty ./set ./spectral ./solve ./regress)
# shellcheck disable=SC2046
go build $(go list -deps "${ours[@]}" | grep -v "^$module\|^vendor/\|internal")
start=$SECONDS
go build "${ours[@]}"
echo "A cold build of our packages takes $((SECONDS - start)) s."
