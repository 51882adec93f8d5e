package console

import (
	"bufio"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/mattn/go-runewidth"
)

const (
	// A grid takes its column widths from the rows that fit in this many rows and bytes. The rest stream.
	measuredRows  = 1000
	measuredBytes = 1 << 20
	// A wider cell is printed whole, but does not widen its column.
	widestColumn = 100
)

// grid prints rows in aligned columns.
type grid struct {
	out    *bufio.Writer
	header []string
	widths []int
	// hasWords marks the columns that hold more than numbers. The others are aligned right.
	hasWords  []bool
	held      [][]string
	heldBytes int
	streaming bool
	rows      int64
}

func newGrid(out *bufio.Writer, columns []string) *grid {
	g := &grid{out: out, widths: make([]int, len(columns)), hasWords: make([]bool, len(columns))}
	for i, column := range columns {
		g.header = append(g.header, spell.Safe(column))
		g.widths[i] = widthOf(g.header[i])
	}
	return g
}

func (g *grid) add(cells []any) error {
	g.rows++
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = spell.Safe(cellText(cell))
	}
	if g.streaming {
		return g.print(texts)
	}
	for i, text := range texts {
		g.widths[i] = max(g.widths[i], min(widthOf(text), widestColumn))
		g.hasWords[i] = g.hasWords[i] || !isNumeric(cells[i])
		g.heldBytes += len(text) + 1
	}
	if g.held = append(g.held, texts); len(g.held) >= measuredRows || g.heldBytes >= measuredBytes {
		g.release()
	}
	return nil
}

// release prints the header and the rows held so far. A failure to write stays in g.out.
func (g *grid) release() {
	if g.streaming {
		return
	}
	rules := make([]string, len(g.widths))
	for i, width := range g.widths {
		rules[i] = strings.Repeat("-", width)
	}
	for _, texts := range append([][]string{g.header, rules}, g.held...) {
		_ = g.print(texts)
	}
	g.held, g.streaming = nil, true
}

func (g *grid) print(texts []string) error {
	owed := 0 // Spaces wait for the text that follows them, so that no line ends in padding.
	for i, text := range texts {
		padding := max(0, g.widths[i]-widthOf(text))
		if !g.hasWords[i] {
			owed, padding = owed+padding, 0
		}
		if text != "" {
			g.out.WriteString(strings.Repeat(" ", owed))
			g.out.WriteString(text)
			owed = 0
		}
		owed += padding + 2
	}
	return g.out.WriteByte('\n')
}

func widthOf(text string) int {
	if spell.IsPrintableASCII(text) {
		return len(text)
	}
	return runewidth.StringWidth(text)
}

func (g *grid) footer() string { return "(" + spell.Count(g.rows, "row") + ")" }
