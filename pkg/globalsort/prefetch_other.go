//go:build !amd64 && !arm64

package globalsort

func prefetch(*byte) {}
