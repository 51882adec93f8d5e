package delta

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The keys of a table's configuration that Delta defines and carbonload heeds.
const (
	AppendOnlyKey    = "delta.appendOnly"
	LogCleanupKey    = "delta.enableExpiredLogCleanup"
	FileRetentionKey = "delta.deletedFileRetentionDuration"
	TxnRetentionKey  = "delta.setTransactionRetentionDuration"
	StatsColumnsKey  = "delta.dataSkippingStatsColumns"
	StatsCountKey    = "delta.dataSkippingNumIndexedCols"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// AppendOnly reports whether rows may not be removed.
func (m *Metadata) AppendOnly() bool {
	return strings.EqualFold(m.Configuration[AppendOnlyKey], "true")
}

// IndexesOtherColumns reports whether statistics are wanted for other columns than those of IndexedColumns.
func (m *Metadata) IndexesOtherColumns() bool {
	count, ok := m.Configuration[StatsCountKey]
	return ok && count != strconv.Itoa(IndexedColumnCount) || m.Configuration[StatsColumnsKey] != ""
}

// FileRetention returns how long removed files are kept for readers that still use an older version.
func (m *Metadata) FileRetention() (time.Duration, error) {
	text, set := m.Configuration[FileRetentionKey]
	if !set {
		return week, nil
	}
	retention, ok := parseInterval(text)
	if !ok {
		return 0, fmt.Errorf("%s is %.60q, and not a time such as \"interval 30 days\"", FileRetentionKey, text)
	}
	return retention, nil
}

// Months and years have no fixed length, and Delta's settings do not take them.
var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": week,
}

// parseInterval reads Spark's notation, as in "interval 1 week 2 days". A time past the longest Duration becomes that.
func parseInterval(text string) (time.Duration, bool) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "interval"))
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, false
	}
	var total float64
	for i := 0; i < len(words); i += 2 {
		count, err := strconv.ParseFloat(words[i], 64)
		unit := intervalUnits[strings.TrimSuffix(words[i+1], "s")]
		if err != nil || math.IsNaN(count) || count < 0 || unit == 0 {
			return 0, false
		}
		total += count * float64(unit)
	}
	if total >= math.MaxInt64 {
		return math.MaxInt64, true
	}
	return time.Duration(total), true
}
