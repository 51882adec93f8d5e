// Package datagen generates CSV or JSON Lines for tests and benchmarks. The same Spec
// always gives the same rows, however many files they are written to.
package datagen

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Keys is how the sort keys of the sales shape are distributed.
type Keys string

// The distributions of keys.
const (
	Uniform  Keys = "uniform"  // equally likely, in random order
	Sorted   Keys = "sorted"   // already in key order
	Reversed Keys = "reversed" // in descending key order
	Zipf     Keys = "zipf"     // a few keys hold most rows
	Nulls    Keys = "nulls"    // the leading key is NULL in 40% of rows
)

// Distributions lists every value of Keys.
func Distributions() []Keys { return []Keys{Uniform, Sorted, Reversed, Zipf, Nulls} }

// Spec says what to generate.
type Spec struct {
	Shape Shape
	Rows  int64
	Seed  uint64
	// Keys may be set for the sales shape only. Empty means Uniform.
	Keys Keys
	// JSON asks for JSON Lines, which have no header line, in place of CSV.
	JSON bool
}

func (s Spec) validate() error {
	switch {
	case s.Shape.start == nil:
		return errors.New("no shape is given")
	case s.Rows < 0:
		return fmt.Errorf("the row count is %d; it must be 0 or more", s.Rows)
	case s.Keys != "" && !slices.Contains(Distributions(), s.Keys):
		return fmt.Errorf("unknown key distribution %q; choose from %v", s.Keys, Distributions())
	case s.Keys != "" && s.Shape.Name != Sales.Name:
		return fmt.Errorf("only the sales shape takes a key distribution, not %s", s.Shape.Name)
	}
	return nil
}

// Write writes a header line and all the rows to w.
func (s Spec) Write(w io.Writer) error {
	if err := s.validate(); err != nil {
		return err
	}
	return s.newGenerator().write(w, s.Rows)
}

// WriteFiles divides the rows evenly among count files in dir, each with a header
// line, and returns their paths. The names sort in the order of the rows. The
// folder is created, and must be empty so that no older file joins the data.
func (s Spec) WriteFiles(dir string, count int) ([]string, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if count < 1 {
		return nil, fmt.Errorf("the file count is %d; it must be 1 or more", count)
	}
	if err := makeEmptyDir(dir); err != nil {
		return nil, err
	}
	generator := s.newGenerator()
	digits := max(5, len(strconv.Itoa(count)))
	paths := make([]string, count)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprintf("part-%0*d%s", digits, i, generator.extension))
		file, err := os.Create(paths[i])
		if err != nil {
			return nil, err
		}
		end := s.Rows * int64(i+1) / int64(count)
		if err := errors.Join(generator.write(file, end), file.Close()); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func makeEmptyDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) > 0 {
		return fmt.Errorf("%q is not empty; name a new or empty folder", dir)
	}
	return err
}

// rowFunc appends the fields of row number i. It is called for 0, 1, 2 and so on.
type rowFunc func(out *record, i int64)

type generator struct {
	extension, header string
	json              *jsonLines // nil for CSV
	row               rowFunc
	next              int64
	out               record
}

func (s Spec) newGenerator() *generator {
	names := make([]string, len(s.Shape.Columns))
	for i, column := range s.Shape.Columns {
		names[i] = column.Name
	}
	g := &generator{
		extension: ".csv",
		header:    strings.Join(names, ",") + "\n",
		row:       s.Shape.start(random{rand.New(rand.NewPCG(s.Seed, 1))}, s),
	}
	if s.JSON {
		g.extension, g.header, g.json = ".jsonl", "", newJSONLines(s.Shape.Columns)
	}
	return g
}

// write writes the header, then the rows not yet written that come before row end.
func (g *generator) write(w io.Writer, end int64) error {
	const flushSize = 1 << 20
	g.out.buf = append(g.out.buf[:0], g.header...)
	for {
		for ; g.next < end && len(g.out.buf) < flushSize; g.next++ {
			start := len(g.out.buf)
			g.row(&g.out, g.next)
			if g.out.end(); g.json != nil {
				g.out.buf = g.json.respell(g.out.buf, start)
			}
		}
		if _, err := w.Write(g.out.buf); err != nil || g.next == end {
			return err
		}
		g.out.buf = g.out.buf[:0]
	}
}
