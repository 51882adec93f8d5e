package globalsort

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

// fewKeyRecords draws from a number of keys that may grow past maxBundledKeys, with rows on both sides of maxBundledRecord.
func fewKeyRecords(random *rand.Rand, partitions int) []record {
	keys := [...]int{1, 3, 40, maxBundledKeys/partitions - 1, maxBundledKeys + 50}[random.IntN(5)]
	prefix, longEvery, growing := bytes.Repeat([]byte("k"), random.IntN(2)*random.IntN(300)), 2<<random.IntN(12), random.IntN(2) == 0
	records := make([]record, random.IntN(30_000))
	for i := range records {
		key, size := random.IntN(keys), random.IntN(150)
		if growing {
			key = key * i / len(records)
		}
		if random.IntN(longEvery) == 0 {
			size = maxBundledRecord - 400 + random.IntN(500)
		}
		records[i] = record{random.IntN(partitions), binary.BigEndian.AppendUint16(slices.Clip(prefix), uint16(key)), numberedRow(random, i, size)}
	}
	return records
}

func TestBundledRowsKeepTheirOrder(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 3))
		partitions := 1 + random.IntN(3)
		records := fewKeyRecords(random, partitions)
		options := Options{Memory: 256 << 10 << random.IntN(11), ScratchDir: t.TempDir(), Compress: random.IntN(4) == 0, Concurrency: random.IntN(5)}
		checkStableSort(t, seed, records, partitions, 1+random.IntN(3), options)
	}
}

func TestRowsThatRepeatAKeyHoldTheirTailOnceInABundle(t *testing.T) {
	const rows = 50_000
	sorter := NewSorter(1, Options{Memory: 64 << 20})
	defer sorter.Close()
	for i := range rows {
		key := []byte{byte(i % 7)}
		values := slices.Concat(binary.BigEndian.AppendUint64(nil, uint64(i)), bytes.Repeat([]byte("the/source/file/"), 8), key)
		if err := sorter.Add(0, key, values); err != nil {
			t.Fatal(err)
		}
	}
	if sorter.Size() > 30*rows {
		t.Errorf("%d rows take %d bytes", rows, sorter.Size())
	}
	most := sorter.RunSize()
	if run, err := sorter.Finish(t.Context(), new(bytes.Buffer)); err != nil || run.Rows != rows || run.Size > most || run.LargestFrame > frameSize {
		t.Errorf("got %+v and %v", run, err)
	}
}
