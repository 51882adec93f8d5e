//go:build !amd64 || purego

package globalsort

func (b *buffer) packWords(p *packing) { b.packWordsPortable(p) }
