# The command's release builds, and the proof that the module installs.

DIST_PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
DIST_FLAGS ?= -trimpath -buildvcs=auto -ldflags='-s -w'
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: dist check-install

dist:
	rm -rf build/dist
	set -e; for platform in $(DIST_PLATFORMS); do \
		export GOOS=$${platform%-*} GOARCH=$${platform#*-}; \
		go build $(DIST_FLAGS) -o build/dist/weft-$$platform$$(go env GOEXE) ./cmd/weft; \
	done
	cp LICENSE build/dist
	cd build/dist && $(SHA256SUM) weft-* >SHA256SUMS

check-install:
	tools/check-install
