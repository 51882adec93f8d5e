package blockwriter

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
)

// Encodings are compared by their size under Snappy, whatever the table's codec: it is the quickest to try.

const (
	sampleValues = 2048
	sampleBytes  = 64 << 10
	// choicePages is how many pages keep an encoding before another sample is tried.
	choicePages = 8
	// maxHorizon is the most later pages over which the cost of new dictionary entries is spread.
	maxHorizon = 32
	// negligibleSize is a cost for each page that is not worth weighing.
	negligibleSize = 256
	// clearSaving is a lead that the levels before a page's values cannot account for.
	clearSaving = 0.95

	// codec.Thorough is tried if it takes PLAIN below tolerableLoss of the best size under codec.Quick,
	// and chosen if it takes some encoding below worthwhileSaving of that size.
	tolerableLoss    = 0.95
	worthwhileSaving = 0.94
	// maxThoroughLength is the greatest mean length for codec.Thorough. On longer values it would take most of a load's time.
	maxThoroughLength = 48
)

// directChoice is the best encoding of a chunk's values without a dictionary.
type directChoice struct {
	encoding     format.Encoding
	effort       codec.Effort
	sizePerValue float64
	// The sample had so many values, and compressed to sampleSize.
	sampled    int
	sampleSize float64
	// until is the page at which it must be made again.
	until int
}

// sample returns some neighbouring values from the middle of v.
func sample(v encode.Values) encode.Values {
	n := min(v.Len(), sampleValues)
	if len(v.Data) > 0 {
		n = min(n, max(1, int(int64(v.Len())*sampleBytes/int64(len(v.Data)))))
	}
	first := (v.Len() - n) / 2
	return v.Slice(first, first+n)
}

// measure returns what v compresses to in an encoding.
func (e *encoder) measure(v encode.Values, encoding format.Encoding, effort codec.Effort) float64 {
	e.trial = e.direct.Append(e.trial[:0], v, encoding)
	return float64(e.snappy.Measure(e.trial, effort))
}

// chooseDirect tries each encoding on a sample, unless it did so lately.
func (e *encoder) chooseDirect(h *history, v encode.Values) directChoice {
	if h.pages < h.direct.until || v.Len() == 0 {
		return h.direct
	}
	v = sample(v)
	encoding, size := e.smallest(v, h.leaf.encodings, codec.Quick)
	effort := codec.Quick
	// Other writers' pages are about as large as PLAIN under codec.Thorough. The slower
	// compression is paid for only where our page would otherwise be larger than that.
	if len(v.Data) <= maxThoroughLength*v.Len() && e.measure(v, format.Plain, codec.Thorough) < tolerableLoss*size {
		if other, smaller := e.smallest(v, h.leaf.encodings, codec.Thorough); smaller < worthwhileSaving*size {
			encoding, effort, size = other, codec.Thorough, smaller
		}
	}
	h.direct = directChoice{
		encoding: encoding, effort: effort, sizePerValue: size / float64(v.Len()),
		sampled: v.Len(), sampleSize: size, until: h.pages + choicePages,
	}
	return h.direct
}

// smallest returns the one of encodings in which v compresses best, and to what.
func (e *encoder) smallest(v encode.Values, encodings []format.Encoding, effort codec.Effort) (best format.Encoding, least float64) {
	for i, encoding := range encodings {
		if size := e.measure(v, encoding, effort); i == 0 || size < least {
			best, least = encoding, size
		}
	}
	return best, least
}

// effortFor returns how to compress a page of the chunk.
func (h *history) effortFor(encoding format.Encoding) codec.Effort {
	if encoding == h.direct.encoding {
		return h.direct.effort
	}
	return codec.Quick
}

// growth holds the number of a dictionary's entries before, halfway through and after a page.
type growth struct{ before, halfway, after int }

// project returns the entries that this page and so many more will add. Values drawn from a fixed
// set bring fewer new ones by the same factor in each half page; for ever new values that factor is 1.
func (g growth) project(pages int) float64 {
	first, second := float64(g.halfway-g.before), float64(g.after-g.halfway)
	total, decay := first+second, min(1, second/max(first, 1))
	for range 2 * pages {
		second = float64(second * decay) // the conversion forbids a fused operation, which rounds differently by CPU
		total += second
	}
	return total
}

// dictionaryPays weighs a page's indexes, and its part of the entries that the dictionary
// is expected to gain, against encoding the page directly.
func (e *encoder) dictionaryPays(h *history, d *dict.Dictionary, job *leafJob, plan *pagePlan, g growth) (bool, error) {
	if g.after == g.before {
		return true, nil
	}
	ctx := job.page.context
	// Only the pages that fit before the dictionary is full can share the cost of its entries.
	room := float64(min(ctx.maxEntries, int(int64(ctx.maxMemory)*int64(d.Len())/int64(d.Memory()))) - g.before)
	horizon := ctx.horizon
	for horizon > 0 && g.project(horizon) > room {
		horizon /= 2
	}
	gained := g.project(horizon)
	added := sample(d.Entries(g.before, g.after))
	entryCost := gained * e.measure(added, format.Plain, codec.Quick) / float64(added.Len()*(horizon+1))
	if entryCost <= negligibleSize {
		return true, nil
	}
	indexSize := 1 + encode.HybridSize(plan.indexes, indexWidth(g.after))
	indexCost := float64(indexSize*indexWidth(g.before+int(gained))) / float64(indexWidth(g.after))
	// Ending a dictionary is final, so one that has all but stopped growing stays even through a poor page.
	if entryCost <= negligibleSize+indexCost/64 {
		return true, nil
	}
	return e.beatsDirect(entryCost+indexCost, h, job.leaf, plan)
}

// beatsDirect reports whether a page's cost with the dictionary is at most its size without.
func (e *encoder) beatsDirect(cost float64, h *history, l *leafPage, plan *pagePlan) (bool, error) {
	v := plan.values
	direct := e.chooseDirect(h, v)
	likely := direct.sizePerValue * float64(v.Len())
	if cost <= likely {
		return true, nil
	}
	// Since the end is final, a sample that speaks for it is checked on the whole page, unless it was the whole page.
	size := direct.sampleSize
	if direct.until != h.pages+choicePages || direct.sampled < v.Len() {
		// Where the check is all but sure to agree, it is made on the page's real body, which is then compressed only once.
		if clearly := cost * clearSaving; likely < clearly && e.store.compressor == e.snappy {
			if err := e.startBody(h.leaf, l); err != nil {
				return false, err
			}
			e.body = e.direct.Append(e.body, v, direct.encoding)
			if e.trial = e.snappy.Append(e.trial[:0], e.body, direct.effort); float64(len(e.trial)) < clearly {
				plan.compressed = e.trial
				return false, nil
			}
		}
		size = e.measure(v, direct.encoding, direct.effort)
	}
	h.direct.sizePerValue = size / float64(v.Len())
	return cost <= size, nil
}
