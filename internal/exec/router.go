package exec

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
)

// rangeSource says where a row's range value comes from.
type rangeSource int

const (
	// noRange leaves the row's position to decide, so that ranges are stretches of the input.
	noRange rangeSource = iota
	wholeSortKey
	startOfSortKey
	ownKey
)

// router finds each row's keys and range.
type router struct {
	sortKey, rangeKey *row.KeyEncoder
	source            rangeSource
	finder            *rangepart.Finder
	// key and point are those of the last row.
	key   []byte
	point rangepart.Point
}

func (x *execution) newRouter(ctx context.Context, saved task.Bounds) (*router, error) {
	if saved.Location == "" {
		return x.routerFor(nil), nil
	}
	bounds, err := x.cache.bounds.get(ctx, x.env.Store, saved.Location, task.Read)
	if err != nil {
		return nil, err
	}
	return x.routerFor(*bounds), nil
}

func (x *execution) routerFor(bounds rangepart.Bounds) *router {
	return &router{
		sortKey:  row.NewKeyEncoder(x.plan.Input.Columns, x.plan.SortKey),
		rangeKey: row.NewKeyEncoder(x.plan.Input.Columns, x.plan.RangeKey),
		source:   sourceOf(x.plan.RangeKey, x.plan.SortKey),
		finder:   rangepart.NewFinder(bounds),
		key:      make([]byte, 0, 256), // an encoder is quicker with room to spare
	}
}

func sourceOf(rangeKey, sortKey []int) rangeSource {
	switch {
	case len(rangeKey) == 0:
		return noRange
	case slices.Equal(rangeKey, sortKey):
		return wholeSortKey
	case len(sortKey) > 0 && slices.Equal(rangeKey, sortKey[:1]):
		return startOfSortKey
	}
	return ownKey
}

// rangeOf returns a row's range, and leaves its sort key in key.
func (r *router) rangeOf(values []byte, position task.Position) int {
	if r.finder.Partitions() == 1 {
		r.key = r.sortKey.Append(r.key[:0], values)
		return 0
	}
	r.locate(values, position)
	return r.finder.Partition(&r.point)
}

// locate sets key and point to those of a row.
func (r *router) locate(values []byte, position task.Position) {
	r.key, r.point.Position = r.sortKey.Append(r.key[:0], values), position
	switch r.source {
	case wholeSortKey:
		r.point.Value = r.key // a SortKey would only repeat it
	case startOfSortKey:
		r.point.Value, r.point.SortKey = r.sortKey.Leading(r.key), r.key
	case ownKey:
		r.point.Value, r.point.SortKey = r.rangeKey.Append(r.point.Value[:0], values), r.key
	}
}
