//go:build integration && linux

// Package faults_test is the fault run: round after round, it harms a real cluster in the
// middle of a load, and checks that the table ends with each row exactly once.
package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

var (
	rounds     = flag.Int("rounds", len(faults), "rounds to play; the kinds of fault take turns")
	seed       = flag.Uint64("seed", 1, "decides each round's table, and the moment and the details of its fault")
	sideBySide = flag.Int("side-by-side", 4, "rounds on local disk or S3 to play at once")
)

// maxMisses is how often a round starts again because its fault came too late to touch the load.
const maxMisses = 10

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestFaults(t *testing.T) {
	var results tally
	// Rounds on HDFS share its one DataNode, so they go one after another.
	var playing sync.WaitGroup
	playing.Go(func() {
		t.Run("hdfs", func(t *testing.T) {
			cluster, url := testbed.StartHDFS(t)
			for number := range *rounds {
				if faultOf(number).onHDFS {
					playRound(t, number, servers{hdfs: cluster, hdfsURL: url}, &results)
				}
			}
		})
	})
	bucket := testbed.StartS3(t)
	turns := make(chan struct{}, *sideBySide)
	for number := range *rounds {
		if !faultOf(number).onHDFS {
			turns <- struct{}{}
			playing.Go(func() {
				defer func() { <-turns }()
				playRound(t, number, servers{s3: bucket}, &results)
			})
		}
	}
	playing.Wait()
	t.Logf("seed %d\n%s", *seed, &results)
}

func faultOf(number int) *fault { return &faults[number%len(faults)] }

// servers are those that rounds share.
type servers struct {
	hdfs    testbed.HDFS
	hdfsURL string
	s3      testbed.S3
}

// playRound plays a round until its fault lands.
func playRound(t *testing.T, number int, shared servers, results *tally) {
	f := faultOf(number)
	t.Run(fmt.Sprint(number, " ", f.name), func(t *testing.T) {
		random := rand.New(rand.NewPCG(*seed, uint64(number)))
		for try := range maxMisses {
			var played outcome
			passed := t.Run(fmt.Sprint("try ", try), func(t *testing.T) {
				r, warehouse := &round{t: t, fault: f, random: random, hdfs: shared.hdfs}, storagetest.Local(t)
				switch {
				case f.onHDFS:
					warehouse.Root = storage.Join(shared.hdfsURL, fmt.Sprintf("round-%d-%d", number, try))
				case f.onS3:
					proxy, address := shared.s3.Proxy(t)
					warehouse, r.proxy, r.env = shared.s3.Folder(t), proxy, address.Env()
				}
				played = r.play(warehouse)
			})
			results.add(f, played, passed)
			if played.landed || !passed {
				return
			}
		}
		t.Errorf("the fault missed the load %d times", maxMisses)
	})
}

// tally sums up the rounds by kind of fault.
type tally struct {
	mutex   sync.Mutex
	byFault map[*fault]counts
}

type counts struct {
	unaided, rerun, wrong, missed int
	worstExtra                    time.Duration
}

func (t *tally) add(f *fault, played outcome, passed bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byFault == nil {
		t.byFault = map[*fault]counts{}
	}
	c := t.byFault[f]
	switch {
	case !passed:
		c.wrong++
	case !played.landed:
		c.missed++
	case played.rerun:
		c.rerun++
	default:
		c.unaided++
	}
	c.worstExtra = max(c.worstExtra, played.extra)
	t.byFault[f] = c
}

func (t *tally) String() string {
	var text strings.Builder
	text.WriteString("| Fault | Rounds | Load succeeded | Rerun succeeded | Wrong | Worst extra time | Misses |\n|---|---|---|---|---|---|---|\n")
	for i := range faults {
		c := t.byFault[&faults[i]]
		fmt.Fprintf(&text, "| %s | %d | %d | %d | %d | %.1f s | %d |\n",
			faults[i].name, c.unaided+c.rerun+c.wrong, c.unaided, c.rerun, c.wrong, c.worstExtra.Seconds(), c.missed)
	}
	return text.String()
}
