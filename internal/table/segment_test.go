package table_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

func TestSegments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Partitioned)
		started := time.Now()
		time.Sleep(time.Minute)
		f.Run(tabletest.Load(table.Edit{Started: started}, "y:ab", "x:c"), tabletest.Append("x:d"), tabletest.Append())
		snapshot := f.Open()
		tabletest.Equal(t, "the first segment", snapshot.Segments()[0], table.Segment{
			ID: "0", Status: table.Success, Started: time.UnixMilli(started.UnixMilli()), Took: time.Minute,
			Rows: 3, Size: 3, Blocks: snapshot.Blocks[:2],
		})
		tabletest.Equal(t, "started before now", snapshot.SegmentsStartedBefore(time.Now()), []string{"0"})

		f.Run(tabletest.Compact("2", "1", "1"))
		tabletest.WantRefusal(t, f.Try(tabletest.Delete("0", "9")), failure.Usage, `no segment "9"`)
		tabletest.WantRefusal(t, f.Try(tabletest.Delete("0", "1")), failure.Usage, "1 is already Compacted")
		tabletest.WantRefusal(t, f.Try(tabletest.Compact("0", "00")), failure.Usage, `no segment "00"`)
		f.WantSegments("0 Success", "1 Compacted", "1.1 Success", "2 Compacted")
	})
}
