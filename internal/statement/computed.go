package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
	"github.com/carbonload/carbonload/pkg/scratch"
)

// rowSource passes packed rows to emit.
type rowSource func(ctx context.Context, emit func(*row.Batch) error) error

func (s *script) insertValues(ctx context.Context, insert *ddl.Insert, request coordinator.Load, report *Report) error {
	target, err := targetWithExtras(insert, request, slices.Repeat([]schema.Column{{Type: schema.Type{Kind: schema.String}}}, len(insert.Values[0])))
	if err != nil {
		return err
	}
	options := s.queryOptions(insert.Options, report)
	return s.loadComputed(ctx, request, target, func(ctx context.Context, emit func(*row.Batch) error) error {
		for _, values := range insert.Values {
			if err := s.computeRow(ctx, values, target, options, emit); err != nil {
				return err
			}
		}
		return nil
	}, report)
}

// computeRow runs a row of VALUES as a SELECT without FROM.
func (s *script) computeRow(ctx context.Context, values []ddl.Expr, target query.Target, options query.Options, emit func(*row.Batch) error) error {
	statement := &ddl.Select{Limit: -1}
	for _, value := range values {
		statement.Items = append(statement.Items, ddl.SelectItem{Expr: value})
	}
	q, err := query.Prepare(s.Store, query.Source{}, statement, options)
	if err == nil {
		err = q.Into(target)
	}
	if err != nil {
		return err
	}
	if err = q.Run(ctx, emit); failure.ClassOf(err) == failure.BadInput {
		return fmt.Errorf("the row at %s: %w", values[0].Pos, err)
	}
	return err
}

// loadComputed loads rows that this process computes. They reach the load as a Parquet file.
func (s *script) loadComputed(ctx context.Context, request coordinator.Load, target query.Target, rows rowSource, report *Report) error {
	file := &parquetFile{scratch: scratch.New(s.Scratch)}
	defer file.scratch.Close()
	writer, err := blockwriter.New(blockwriter.Options{
		Columns: target.Columns, Settings: schema.Settings{BlockSize: math.MaxInt64 / 2}, Memory: s.Memory / 2, ScratchDir: s.Scratch,
		Create: func(int64) (io.WriteCloser, error) { return file.create() },
	})
	if err != nil {
		return err
	}
	if err = rows(ctx, writer.Write); err == nil {
		_, err = writer.Flush()
	}
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	request.Query = &expr.Spec{Input: target.Columns, Target: target.Columns, LongStrings: target.LongStrings}
	for _, column := range target.Columns {
		request.Query.Select = append(request.Query.Select, ddl.Expr{Kind: ddl.ColumnExpr, Name: strings.ToLower(column.Name)})
	}
	if request.Options.FileFormat, request.Options.CSV = "parquet", schema.DefaultLoadOptions().CSV; file.size > 0 {
		request.Stdin = io.NewSectionReader(file.scratch, 0, file.size)
	}
	return s.runLoad(ctx, request, report)
}

// parquetFile keeps the one block that a writer makes.
type parquetFile struct {
	scratch *scratch.File
	size    int64
}

func (f *parquetFile) create() (io.WriteCloser, error) {
	if f.size > 0 {
		return nil, failure.Usage.Errorf("the rows are too many for an INSERT with LIMIT; choose them with WHERE")
	}
	return f, nil
}

func (f *parquetFile) Write(data []byte) (int, error) {
	n, err := f.scratch.Write(data)
	f.size += int64(n)
	return n, err
}

// Close leaves the file to be read.
func (*parquetFile) Close() error { return nil }
