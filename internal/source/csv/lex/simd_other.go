//go:build !amd64 || purego

package lex

import "unicode/utf8"

func findMasks(out []masks, text []byte, a *alphabet) { findMasksPortable(out, text, a) }

func (l *lexer) list(blocks []findings, base uint32) { l.listPortable(blocks, base) }

// ValidUTF8 reports whether text is UTF-8.
func ValidUTF8(text []byte) bool { return utf8.Valid(text) }
