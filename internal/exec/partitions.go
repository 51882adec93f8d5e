package exec

import "sync"

// partition is some adjacent rows that have the same PARTITIONED BY values. The zero partition is that of a table without any.
type partition struct {
	firstRow int64
	folder   string
	values   map[string]*string
}

// partitionQueue tells the goroutine that creates blocks where they belong, while later rows are being taken.
type partitionQueue struct {
	mutex   sync.Mutex
	current partition
	later   []partition
}

func (q *partitionQueue) add(next partition) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.later = append(q.later, next)
}

// at returns the partition of a row, and forgets those before it.
func (q *partitionQueue) at(row int64) partition {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.later) > 0 && q.later[0].firstRow <= row {
		q.current, q.later = q.later[0], q.later[1:]
	}
	return q.current
}
