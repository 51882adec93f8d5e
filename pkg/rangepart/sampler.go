package rangepart

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Sample is a point that stands for Weight rows.
type Sample struct {
	Point
	Weight float64 `json:"weight"`
}

// sampleOverhead is about what a Sample takes beside its keys.
const sampleOverhead = 80

// Sampler keeps a uniform sample of a stream of unknown length. Whether it
// keeps a point depends on a hash of its position, so the same points give the
// same sample in any order.
type Sampler struct {
	maxPoints, maxBytes int
	// A point is kept if its hash starts with level zero bits: one in 2^level.
	level int
	// byZeros counts the points that were kept, by the zero bits that their hashes start with.
	byZeros [65]tally
	kept    tally
	points  []Point
}

type tally struct{ points, bytes int }

func (t *tally) add(points, bytes int) { t.points, t.bytes = t.points+points, t.bytes+bytes }

// NewSampler returns a Sampler that halves its rate whenever it would pass either limit.
func NewSampler(maxPoints, maxBytes int) *Sampler {
	return &Sampler{maxPoints: maxPoints, maxBytes: maxBytes}
}

func leadingZeros(p Position) int {
	var hash rand.PCG
	hash.Seed(uint64(p.Offset), uint64(p.File))
	hash.Uint64() // the first output is poorly mixed
	return bits.LeadingZeros64(hash.Uint64())
}

// Wants reports whether Add would keep a point at this position, which saves building the others.
func (s *Sampler) Wants(p Position) bool { return leadingZeros(p) >= s.level }

// Add offers a point, and copies it if it is kept.
func (s *Sampler) Add(p Point) {
	if !s.Wants(p.Position) {
		return
	}
	s.points = append(s.points, Point{bytes.Clone(p.Value), bytes.Clone(p.SortKey), p.Position})
	if s.Count(p); len(s.points) > s.kept.points {
		s.points = slices.DeleteFunc(s.points, func(p Point) bool { return !s.Wants(p.Position) })
	}
}

// Count takes the place of Add for a caller that stores the wanted points itself, such as on disk.
// In the end the sample is those of them that Wants still accepts, each with the Weight of that time.
func (s *Sampler) Count(p Point) {
	zeros, size := leadingZeros(p.Position), sampleOverhead+len(p.Value)+len(p.SortKey)
	if zeros < s.level {
		return
	}
	s.byZeros[zeros].add(1, size)
	for s.kept.add(1, size); s.kept.points > s.maxPoints || s.kept.bytes > s.maxBytes; s.level++ {
		s.kept.add(-s.byZeros[s.level].points, -s.byZeros[s.level].bytes)
	}
}

// Weight returns how many of the points offered each kept one stands for.
func (s *Sampler) Weight() float64 { return math.Ldexp(1, s.level) }

// Samples returns the points kept, given that each point offered stood for weight rows.
func (s *Sampler) Samples(weight float64) []Sample {
	samples := make([]Sample, len(s.points))
	for i, p := range s.points {
		samples[i] = Sample{p, weight * s.Weight()}
	}
	return samples
}
