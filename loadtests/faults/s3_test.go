//go:build integration && linux

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"sync"

	"github.com/carbonload/carbonload/loadtests/s3proxy"
)

// harmRequests gives a fault to some of the requests that pass a test, until the load ends.
// It spares a request that it has harmed three times, so that the load need not fail.
func (r *round) harmRequests(share float64, test func(*http.Request) bool, fault s3proxy.Fault) (landed bool) {
	var mutex sync.Mutex
	random, harmed := rand.New(rand.NewPCG(r.random.Uint64(), 0)), map[string]int{}
	r.proxy.Set(s3proxy.When(func(request *http.Request) bool {
		mutex.Lock()
		defer mutex.Unlock()
		name := request.Method + request.URL.String() + request.Header.Get("Range")
		if !test(request) || harmed[name] == 3 || random.Float64() >= share {
			return false
		}
		harmed[name]++
		return true
	}, fault))
	r.coordinator.Wait()
	r.proxy.Set(nil)
	mutex.Lock()
	defer mutex.Unlock()
	return len(harmed) > 0
}

func (r *round) throttle() bool {
	return r.harmRequests(0.4, func(*http.Request) bool { return true }, s3proxy.Throttle)
}

func (r *round) cutReplies() bool {
	return r.harmRequests(0.4, func(*http.Request) bool { return true }, s3proxy.CutBody)
}

func (r *round) dropCommitReply() bool { return r.harmRequests(1, s3proxy.IsCommit, s3proxy.DropReply) }
