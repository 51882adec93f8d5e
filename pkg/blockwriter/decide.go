package blockwriter

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A decision is the only part of encoding that must see a column's pages in order.
// The slowest column's decisions bound the speed-up, so they do as little as they can.

const (
	// dictionaryMemory is shared equally between the leaves, up to maxDictionaryMemory each.
	// It cannot follow Options.Memory, because it shapes the output.
	dictionaryMemory    = 64 << 20
	maxDictionaryMemory = 16 << 20
)

// pageContext is what a decision must know about the table and the page.
type pageContext struct {
	// horizon is how many more pages are likely to share the blocklet.
	horizon int
	// A dictionary never passes maxEntries, and takes no further page once past maxMemory.
	maxEntries, maxMemory int
}

func newPageContext(pg *page, settings schema.Settings) pageContext {
	ctx := pageContext{maxEntries: dict.MaxEntries, maxMemory: min(dictionaryMemory/len(pg.leaves), maxDictionaryMemory)}
	if settings.DictionaryThreshold > 0 {
		ctx.maxEntries = min(settings.DictionaryThreshold, ctx.maxEntries)
	}
	if pg.full() {
		const usualRatio = 8 // of a page's size in memory to its encoded size
		total, _ := pg.sizes()
		ctx.horizon = int(min(maxHorizon, settings.BlockletSize/(total/usualRatio+1)))
	}
	return ctx
}

// history is what the earlier pages of a column chunk mean for the next.
type history struct {
	leaf  *node
	pages int

	// dictionary is nil until a page has used one, and again once it has ended.
	dictionary      *dict.Dictionary
	dictionaryEnded bool
	// entries is how much of it the pages use.
	entries int
	// allocated is the chunk's part of use.dictionaries.
	allocated int
	use       *usage

	direct directChoice
}

// pagePlan is a decision. Its slices may be those of the encoder that made it.
type pagePlan struct {
	encoding format.Encoding
	effort   codec.Effort
	// values is empty for a large page, whose stats are known already if it uses the dictionary.
	values encode.Values
	stats  stats

	indexes    []int32
	dictionary dict.Snapshot

	// compressed is set if the decision has left the page's body in the encoder, and compressed it.
	compressed []byte
}

// snapshot returns the dictionary in which later pages can look their values up.
func (h *history) snapshot() dict.Snapshot {
	if h.dictionary == nil {
		return dict.Snapshot{}
	}
	return h.dictionary.Snapshot()
}

// lookUp finds the values that a snapshot knows, so that the decision has only the others to number.
func (e *encoder) lookUp(job *leafJob, leaf *node, snapshot *dict.Snapshot) error {
	v, err := e.load(leaf.physical, job.leaf)
	if err != nil {
		return encodeError(leaf, err)
	}
	job.leaf.indexes = encode.Resize(job.leaf.indexes, v.Len())
	job.lookedUp, job.complete = true, snapshot.Find(job.leaf.indexes, v)
	return nil
}

// decide chooses the encoding of a chunk's next page, and extends or ends the dictionary.
func (e *encoder) decide(h *history, job *leafJob) (plan pagePlan, err error) {
	l := job.leaf
	if !l.large() {
		if plan.values, err = e.load(h.leaf.physical, l); err != nil {
			return plan, err
		}
	}
	pays := false
	if !h.dictionaryEnded && !h.leaf.noDictionary && h.leaf.physical != format.Boolean && l.entries() <= maxIndexedEntries {
		if pays, err = e.tryDictionary(h, job, &plan); err != nil {
			return plan, err
		}
	}
	if !pays {
		h.endDictionary(&job.result)
		plan.encoding = format.Plain
		if plan.values.Len() > 0 {
			plan.encoding = e.chooseDirect(h, plan.values).encoding
		}
	}
	plan.effort = h.effortFor(plan.encoding)
	h.pages++
	return plan, nil
}

// tryDictionary numbers the page's values, and plans to store the numbers if that pays.
func (e *encoder) tryDictionary(h *history, job *leafJob, plan *pagePlan) (pays bool, err error) {
	d := h.dictionary
	if d == nil {
		d = e.fresh
		d.Reset(h.leaf.physical)
	}
	if job.lookedUp {
		plan.indexes = job.leaf.indexes
	} else {
		e.indexes = encode.Resize(e.indexes, job.leaf.values())
		plan.indexes = e.indexes
	}
	ctx := job.page.context
	if job.leaf.large() {
		pays, err = e.indexLarge(d, h.leaf, job, plan)
	} else {
		g := indexByHalves(d, job, plan)
		if d.Len() <= ctx.maxEntries {
			pays, err = e.dictionaryPays(h, d, job, plan, g)
		}
	}
	if !pays || err != nil {
		return false, err
	}
	plan.encoding, plan.dictionary = format.RLEDictionary, d.Snapshot()
	return true, e.keepDictionary(h, d, &job.result, ctx)
}

func indexByHalves(d *dict.Dictionary, job *leafJob, plan *pagePlan) growth {
	g := growth{before: d.Len(), halfway: d.Len(), after: d.Len()}
	if job.complete {
		return g
	}
	index := d.Index
	if job.lookedUp {
		index = d.Complete
	}
	v := plan.values
	half := v.Len() / 2
	size := index(plan.indexes, v.Window(0, half, 0))
	g.halfway = d.Len()
	index(plan.indexes[half:], v.Window(half, v.Len(), size))
	g.after = d.Len()
	return g
}

// indexLarge numbers values that are too large to load together. Here a dictionary pays if it stays small enough to hold.
func (e *encoder) indexLarge(d *dict.Dictionary, leaf *node, job *leafJob, plan *pagePlan) (pays bool, err error) {
	limit := d.Memory() + maxLoadedData/2
	w := e.windows(leaf.physical, job.leaf)
	for done := 0; done < len(plan.indexes); {
		v, long, err := w.next()
		if err != nil || long > 0 {
			return false, err
		}
		d.Index(plan.indexes[done:], v)
		plan.stats.merge(v.Type, statsOf(v))
		done += v.Len()
		if d.Len() > job.page.context.maxEntries || d.Memory() > limit {
			return false, nil
		}
	}
	return true, nil
}

func indexWidth(entries int) int { return bits.Len(uint(max(entries-1, 1))) }

// keepDictionary makes d the chunk's dictionary, now that a page uses it.
func (e *encoder) keepDictionary(h *history, d *dict.Dictionary, result *encodedPage, ctx pageContext) error {
	all := d.Entries(0, d.Len())
	result.page.dictionaryEntries, result.page.dictionarySize = d.Len(), all.PlainSize()
	if d.Memory() > ctx.maxMemory {
		// Too large to keep, so it goes to the spool now. Only the entries of the earlier pages stay, in case this one is taken back.
		sealed, err := e.packDictionary(all)
		result.sealed = &sealed
		h.endDictionary(result)
		return err
	}
	if h.dictionary == nil {
		h.dictionary = e.takeFresh()
	}
	h.entries = d.Len()
	if h.account(h.dictionary) > h.use.tableLimit && h.allocated > ctx.maxMemory {
		h.dictionary.DropTable()
		h.account(h.dictionary)
	}
	result.entries = h.dictionary.Entries(0, h.entries)
	return nil
}

// takeFresh returns the entries of e.fresh in a dictionary of their own.
func (e *encoder) takeFresh() *dict.Dictionary {
	// A copy has no table, which is dear to build for many entries. But it is no larger than it must be.
	const manyEntries, tolerableSlack = 4096, 4
	d := e.fresh
	if d.Len() < manyEntries || d.Allocated() > tolerableSlack*d.Memory() {
		return d.Head(d.Len())
	}
	e.fresh = new(dict.Dictionary)
	return d
}

// endDictionary frees all of the dictionary but the entries that the chunk's earlier pages use.
func (h *history) endDictionary(result *encodedPage) {
	if h.dictionary != nil {
		head := h.dictionary.Head(h.entries)
		h.account(head)
		result.entries = head.Entries(0, h.entries)
	}
	h.dictionary, h.dictionaryEnded = nil, true
}

// account notes that the chunk now holds d, and returns what all the blocklet's dictionaries hold.
func (h *history) account(d *dict.Dictionary) int64 {
	before := h.allocated
	h.allocated = d.Allocated()
	return h.use.dictionaries.Add(int64(h.allocated - before))
}
