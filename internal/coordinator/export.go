package coordinator

import (
	"context"

	"github.com/carbonload/carbonload/internal/carbon/export"
)

// planExport holds the rows to what CarbonData's own files can keep, and says how the table will differ there.
func (j *job) planExport() error {
	if j.export == "" {
		return nil
	}
	definition, err := export.Define(j.table.Definition)
	j.plan.Input.ForExport, j.result.Warnings = true, append(j.result.Warnings, definition.Warnings...)
	return err
}

// claim returns the job's destination: its table, or the folder of an export.
func (j *job) claim(ctx context.Context) (destination, error) {
	if j.export == "" {
		return j.table.Begin(ctx)
	}
	folder, err := export.Begin(ctx, j.env.Store, j.export, j.table.Definition)
	if err == nil {
		j.plan.ExportStamp = folder.Stamp()
	}
	return folder, err
}
