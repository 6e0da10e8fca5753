//go:build !linux

package large

func advise([]byte) {}

func mapped(int) []byte { return nil }
