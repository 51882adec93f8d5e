package statement

import (
	"context"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// tableOnlyOptions concern the earlier loads of a table.
var tableOnlyOptions = []string{"label", "merge_keys", "sequence_column", "delete_on", "skip_loaded_files", "changed_files"}

// Exported is the outcome of EXPORT.
type Exported struct {
	Folder string
	// Next holds the SQL that opens it in CarbonData, and then that which adds it to a table there, if that can be done.
	Next []string
}

// export is an INSERT whose blocks go to a folder of their own.
func (s *script) export(ctx context.Context, statement *ddl.Export, report *Report) error {
	insert := statement.Insert
	return s.measureLoad(ctx, report, func() (*table.Snapshot, error) {
		model, err := s.open(ctx, insert.Table, report)
		if err != nil {
			return nil, err
		}
		for _, name := range tableOnlyOptions {
			if _, given := insert.Options[name]; given {
				return nil, failure.Usage.Errorf("EXPORT takes no %s, which is about what a table holds already; leave it out, since an export's folder starts empty", strings.ToUpper(name))
			}
		}
		s.warn(report, insert.Warnings...)
		request, err := s.insertRequest(insert, model, report)
		if err == nil {
			request.Export, err = s.absolute("TO", statement.Folder)
		}
		if err != nil {
			return nil, err
		}
		from, err := s.locateFor(ctx, insert, report)
		if err != nil {
			return nil, err
		}
		selected, err := s.selectFor(ctx, insert, from, report)
		if err == nil {
			err = s.insertRows(ctx, insert, selected, request, report)
		}
		if report.committed {
			next := []string{export.OpenSQL(insert.Table.Name, request.Export, model.Definition)}
			if len(model.Definition.PartitionBy) == 0 && report.Load.RowsLoaded > 0 {
				next = append(next, export.AddSQL(insert.Table.Name, request.Export))
			}
			report.Outcome = Exported{Folder: request.Export, Next: next}
		}
		return nil, err
	})
}
