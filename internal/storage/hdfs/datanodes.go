package hdfs

import (
	"context"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// probeTimeout is how long a DataNode has to show that it is alive.
	probeTimeout = 3 * time.Second
	// deadFor is how long a dead DataNode is avoided: about as long as the NameNode takes to notice it.
	deadFor = 10 * time.Minute
)

// dataNode is a DataNode as the NameNode describes it.
type dataNode struct {
	address string
	info    message
}

func newDataNode(info message, byHostName bool) dataNode {
	id := info.child("id")
	host := id.get("ipAddr").String()
	if byHostName {
		host = id.get("hostName").String()
	}
	return dataNode{address: net.JoinHostPort(host, strconv.FormatUint(id.get("xferPort").Uint(), 10)), info: info}
}

// dataNodes remembers which DataNodes of a cluster did not answer. It is safe for concurrent use.
type dataNodes struct {
	dial dialFunc

	mu     sync.Mutex
	deaths map[string]death // By address.
}

type death struct {
	node dataNode
	seen time.Time
}

// dead returns the DataNodes to avoid.
func (d *dataNodes) dead() (nodes []dataNode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for address, death := range d.deaths {
		if time.Since(death.seen) > deadFor {
			delete(d.deaths, address)
		} else {
			nodes = append(nodes, death.node)
		}
	}
	return nodes
}

func (d *dataNodes) anyDead(nodes []dataNode) bool {
	return slices.ContainsFunc(d.dead(), func(dead dataNode) bool {
		return slices.ContainsFunc(nodes, func(node dataNode) bool { return node.address == dead.address })
	})
}

func (d *dataNodes) markAlive(nodes ...dataNode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, node := range nodes {
		delete(d.deaths, node.address)
	}
}

func (d *dataNodes) markDead(node dataNode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deaths[node.address] = death{node, time.Now()}
}

// probe finds out which of the nodes are alive, all at once.
func (d *dataNodes) probe(ctx context.Context, nodes []dataNode, timeout time.Duration) {
	var probes sync.WaitGroup
	for _, node := range nodes {
		probes.Go(func() {
			if d.answers(ctx, node.address, timeout) {
				d.markAlive(node)
			} else if ctx.Err() == nil {
				d.markDead(node)
			}
		})
	}
	probes.Wait()
}

// answers connects, says nothing, and waits for the DataNode to hang up. A connection
// alone would not do: the kernel accepts one for a process that is frozen.
func (d *dataNodes) answers(ctx context.Context, address string, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := d.dial(ctx, "tcp", address)
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
	return ctx.Err() == nil
}
