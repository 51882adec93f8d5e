package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/scratch"
)

const (
	// Each race that a statement loses is one that another has won, so many are no sign of a fault. Lost files are.
	maxRacesLost, maxRunsLost = 50, 4
	longestRedoPause          = time.Second
)

// redoIfOvertaken carries out a statement, and does so again from its start if the rows or the
// files that it depends on have changed by the time that it would commit.
func (s *script) redoIfOvertaken(ctx context.Context, report *Report, attempt func() error) error {
	races, losses := 0, 0
	for fresh := *report; ; *report = fresh {
		started := time.Now()
		err := attempt()
		switch {
		case errors.Is(err, table.ErrFilesTaken): // Another load has committed some of them, so this cannot go on for ever.
		case errors.Is(err, table.ErrOutdated):
			races++
		case errors.Is(err, coordinator.ErrRunLost):
			losses++
		default:
			return err
		}
		if races == maxRacesLost || losses > maxRunsLost {
			return fmt.Errorf("%w; the statement was tried %d times", err, races+losses)
		}
		s.Log.Info("starting the statement again", "table", report.Table, "reason", err)
		select { // Racers that start together would meet again.
		case <-time.After(rand.N(min(time.Since(started), longestRedoPause) + 1)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// keepStdin lets an upsert, which may have to start again, read standard input more than once.
func (s *script) keepStdin(options map[string]string) {
	if options["merge_keys"] != "" && s.Stdin != nil {
		s.keptStdin = &keptInput{file: scratch.New(s.Scratch)}
		s.afterStatement = append(s.afterStatement, func() {
			_ = s.keptStdin.file.Close() // It is only a copy.
			s.keptStdin = nil
		})
	}
}

// stdin returns standard input, from its start if that is kept.
func (s *script) stdin() io.Reader {
	if kept := s.keptStdin; kept != nil {
		return io.MultiReader(io.NewSectionReader(kept.file, 0, kept.size), io.TeeReader(s.Stdin, kept))
	}
	return s.Stdin
}

// keptInput holds what has been read of standard input.
type keptInput struct {
	file *scratch.File
	size int64
}

func (k *keptInput) Write(data []byte) (int, error) {
	n, err := k.file.Write(data)
	k.size += int64(n)
	return n, err
}
