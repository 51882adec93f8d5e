package rangepart

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"sort"
)

// tolerance is how far off its share a partition may be, to keep a value whole.
const tolerance = 0.1

// Cut returns bounds that divide the samples' weight into equal partitions, or
// into fewer if the samples are fewer. It reorders the samples.
//
// Bounds fall between distinct values, unless that would put a partition more
// than 10% off its share. Such a value is spread over adjacent partitions.
func Cut(samples []Sample, partitions int) Bounds {
	slices.SortFunc(samples, func(a, b Sample) int { return a.compare(&b.Point) })
	return CutSorted(slices.Values(samples), partitions)
}

// CutSorted is Cut for samples that need not fit in memory: it holds about 12 bytes of each.
// It reads them twice, in order of value, sort key and position, and keeps none past its turn.
func CutSorted(samples iter.Seq[Sample], partitions int) Bounds {
	cuts := weigh(samples).cuts(partitions)
	if len(cuts) == 0 {
		return nil
	}
	var bounds Bounds
	var previous Point
	i := 0
	for sample := range samples {
		if i == cuts[len(bounds)] {
			if bounds = append(bounds, boundBetween(previous, sample.Point)); len(bounds) == len(cuts) {
				break
			}
		}
		if i++; i == cuts[len(bounds)] {
			previous = Point{Value: bytes.Clone(sample.Value), SortKey: bytes.Clone(sample.SortKey)}
		}
	}
	return bounds
}

// weights is what choosing the cuts needs to know of the samples.
type weights struct {
	// before has the weight before each sample, and then the total.
	before []float64
	// valueStarts has the number of the first sample of each value, and then their count.
	valueStarts []int32
}

func weigh(samples iter.Seq[Sample]) weights {
	w := weights{before: []float64{0}}
	var value []byte
	for sample := range samples {
		i := len(w.before) - 1
		if i == 0 || !bytes.Equal(value, sample.Value) {
			w.valueStarts, value = append(w.valueStarts, int32(i)), append(value[:0], sample.Value...)
		}
		w.before = append(w.before, w.before[i]+sample.Weight)
	}
	w.valueStarts = append(w.valueStarts, int32(len(w.before)-1))
	return w
}

// cuts returns the number of the first sample of each partition but the first.
func (w weights) cuts(partitions int) (cuts []int) {
	before, count := w.before, len(w.before)-1
	share, last := before[count]/float64(partitions), 0
	for n := 1; n < partitions && count > 0; n++ {
		target := float64(n) * share
		miss := func(cut int) float64 { return math.Abs(before[cut] - target) }
		cut := min(sort.SearchFloat64s(before, target), count-1)
		if cut > 0 && miss(cut-1) < miss(cut) {
			cut--
		}
		near, far := w.valueEdges(cut)
		if miss(far) < miss(near) {
			near, far = far, near
		}
		// Staying near the target as well leaves the next partition a cut within tolerance.
		fits := func(edge int) bool {
			return max(miss(edge), math.Abs(before[edge]-before[last]-share)) <= tolerance*share*(1+1e-9)
		}
		if fits(near) {
			cut = near
		} else if fits(far) {
			cut = far
		}
		if last < cut && cut < count {
			cuts, last = append(cuts, cut), cut
		}
	}
	return cuts
}

// valueEdges returns where the samples that share the value of sample i start and end.
func (w weights) valueEdges(i int) (start, end int) {
	next, _ := slices.BinarySearch(w.valueStarts, int32(i+1))
	return int(w.valueStarts[next-1]), int(w.valueStarts[next])
}

// boundBetween returns the coarsest bound between two samples, so that unsampled rows stay with their equals.
func boundBetween(previous, first Point) Point {
	bound := Point{Value: bytes.Clone(first.Value)}
	if bytes.Equal(previous.Value, first.Value) {
		if bound.SortKey = bytes.Clone(first.SortKey); bytes.Equal(previous.SortKey, first.SortKey) {
			bound.Position = first.Position
		}
	}
	return bound
}
