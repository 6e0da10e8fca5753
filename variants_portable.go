//go:build purego || !(amd64 || arm64)

package weft

func overlays() []overlay { return nil }
