package reader

import "github.com/carbonload/carbonload/internal/pipeline"

// span is a part of the file.
type span struct{ start, end int64 }

func (s span) size() int64 { return s.end - s.start }

// widestGap is the most that is read for nothing to save a request.
const widestGap = 256 << 10

// fetcher reads parts of a file in few requests.
type fetcher struct {
	file *File
	data []byte
	// held are the parts that data has, end to end.
	held []span
}

// fetch reads spans, which must be in order, in place of those that are held. It bridges gaps as far as spare bytes go.
func (f *fetcher) fetch(spans []span, spare int64) error {
	f.held = f.held[:0]
	for _, next := range spans {
		if last := len(f.held) - 1; last >= 0 && next.start-f.held[last].end <= min(widestGap, max(0, spare)) {
			spare -= max(0, next.start-f.held[last].end)
			f.held[last].end = max(f.held[last].end, next.end)
		} else {
			f.held = append(f.held, next)
		}
	}
	places := make([]int64, len(f.held)+1)
	for i, part := range f.held {
		places[i+1] = places[i] + part.size()
	}
	if err := resize(&f.file.memory, &f.data, int(places[len(f.held)]), 1); err != nil {
		return err
	}
	return pipeline.ForEach(len(f.held), pipeline.StorageCalls, func(i int) error {
		return f.file.readInto(f.data[places[i]:places[i+1]], f.held[i].start)
	})
}

// views returns the bytes of spans that are in order, or nil unless all are held.
func (f *fetcher) views(spans []span) [][]byte {
	views, held, data := make([][]byte, len(spans)), f.held, f.data
	for i, wanted := range spans {
		for len(held) > 0 && held[0].end < wanted.end {
			held, data = held[1:], data[held[0].size():]
		}
		if len(held) == 0 || held[0].start > wanted.start {
			return nil
		}
		views[i] = data[wanted.start-held[0].start : wanted.end-held[0].start]
	}
	return views
}

// get returns the bytes of spans, which are valid until something is fetched.
func (f *fetcher) get(spans []span, spare int64) ([][]byte, error) {
	if views := f.views(spans); views != nil {
		return views, nil
	}
	if err := f.fetch(spans, spare); err != nil {
		return nil, err
	}
	return f.views(spans), nil
}

func total(spans []span) (size int64) {
	for _, s := range spans {
		size += s.size()
	}
	return size
}
