//go:build amd64 || arm64

package globalsort

// prefetch asks for three cache lines from p's on, and does not wait. They need not exist.
//
//go:noescape
func prefetch(p *byte)
