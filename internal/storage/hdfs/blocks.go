package hdfs

import (
	"context"
	"fmt"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// pipelineAttempts bounds the pipelines that are tried for one block.
	pipelineAttempts = 6
	// slowPipeline is how long a pipeline may take to be set up before its DataNodes are probed.
	slowPipeline = 2 * time.Second
)

// blockChain starts each HDFS block of a new file on DataNodes that work. The NameNode offers
// a dead one for ten minutes, unless the writer names it, which the client never does.
type blockChain struct {
	session  *session
	nodes    *dataNodes
	name     string
	file     *gohdfs.FileWriter
	fileID   uint64
	current  *blockSlot // Nil before the first block.
	previous message    // The last block that was finished.
}

func newBlockChain(s *session, nodes *dataNodes, name string, file *gohdfs.FileWriter) *blockChain {
	return &blockChain{session: s, nodes: nodes, name: name, file: file, fileID: fileIDOf(file)}
}

// offer is a block that the NameNode has added, and that holds no data yet.
type offer struct {
	block    message
	pipeline []dataNode
	// lastResort says that there were too few DataNodes to avoid any.
	lastResort bool
}

func (c *blockChain) newOffer(block message, lastResort bool) offer {
	o := offer{block: block, lastResort: lastResort}
	for _, info := range block.children("locs") {
		o.pipeline = append(o.pipeline, newDataNode(info, c.session.options.UseDatanodeHostname))
	}
	return o
}

// startNext ends the current block, if there is one, and connects to the next.
func (c *blockChain) startNext(ctx context.Context) error {
	o, err := c.firstOffer(ctx)
	// When a pipeline fails though all its DataNodes answer, each is left out in turn.
	var doubted []dataNode
	for attempt := 1; err == nil; attempt++ {
		if err = c.connect(ctx, o); err == nil {
			c.nodes.markAlive(o.pipeline...)
			return nil
		}
		if o.lastResort || attempt == pipelineAttempts || ctx.Err() != nil {
			break
		}
		if len(doubted) > 0 {
			doubted = doubted[1:]
		}
		if len(doubted) == 0 && !c.nodes.anyDead(o.pipeline) {
			doubted = o.pipeline
		}
		o, err = c.replace(ctx, o, doubted[:min(1, len(doubted))])
	}
	return err
}

// firstOffer returns a new block that is on no DataNode known to be dead, if there are enough others.
func (c *blockChain) firstOffer(ctx context.Context) (_ offer, err error) {
	if c.current != nil {
		if c.previous, err = c.current.finish(); err != nil {
			return offer{}, err
		}
		return c.add(ctx, nil)
	}
	var block message
	if c.current, block, err = takeOverBlocks(c.file); err != nil {
		return offer{}, err
	}
	o := c.newOffer(block, false)
	if c.nodes.anyDead(o.pipeline) {
		return c.replace(ctx, o, nil)
	}
	return o, nil
}

// connect sets up a block's pipeline. If that fails or is slow it probes the DataNodes,
// since the client does not say which is at fault, and waits a whole timeout for a silent one.
func (c *blockChain) connect(ctx context.Context, o offer) error {
	life, cut := context.WithCancel(ctx)
	setUp := make(chan error, 1)
	go func() { setUp <- failure.Catch(func() error { return c.current.connect(life, o.block) }) }()
	timeout := min(probeTimeout, c.session.dataNodeTimeout)
	var err error
	select {
	case err = <-setUp:
		if err != nil {
			c.nodes.probe(ctx, o.pipeline, timeout)
		}
	case <-time.After(slowPipeline):
		c.nodes.probe(ctx, o.pipeline, timeout)
		if !o.lastResort && c.nodes.anyDead(o.pipeline) {
			cut()
		}
		if err = <-setUp; err == nil && life.Err() != nil {
			_, _ = c.current.finish() // This only ends the client's goroutines.
			err = fmt.Errorf("%w: %w", gohdfs.ErrWritePipelineFailed, errDataNodeLost)
		}
	}
	if err != nil {
		cut()
		return err
	}
	context.AfterFunc(ctx, cut)
	return nil
}

// replace gives a block back, and adds another.
func (c *blockChain) replace(ctx context.Context, o offer, doubted []dataNode) (offer, error) {
	client := c.session.client
	_, err := execute(client, "abandonBlock", fields{"b": o.block.child("b"), "src": c.name, "holder": client.Name(), "fileId": c.fileID})
	if err != nil {
		return offer{}, err
	}
	return c.add(ctx, doubted)
}

// add asks for a block that is on none of the dead or doubted DataNodes.
// If too few are left it takes any, since they may have come back.
func (c *blockChain) add(ctx context.Context, doubted []dataNode) (offer, error) {
	avoided := append(c.nodes.dead(), doubted...)
	block, err := c.addAvoiding(ctx, avoided)
	lastResort := noDataNode(err) && len(avoided) > 0
	if lastResort {
		block, err = c.addAvoiding(ctx, nil)
	}
	if err != nil {
		return offer{}, err
	}
	return c.newOffer(block, lastResort), nil
}

func (c *blockChain) addAvoiding(ctx context.Context, avoided []dataNode) (block message, err error) {
	var excluded []message
	for _, node := range avoided {
		excluded = append(excluded, node.info)
	}
	client := c.session.client
	request := fields{"src": c.name, "clientName": client.Name(), "fileId": c.fileID, "previous": c.previous, "excludeNodes": excluded}
	err = storage.Retry(ctx, c.session.dataNodeTimeout, notReplicatedYet, func() error {
		response, err := execute(client, "addBlock", request)
		if err == nil {
			block = response.child("block")
		}
		return err
	})
	return block, err
}

// complete ends the last block and closes the file, which the NameNode refuses until the DataNodes
// have told it of every block. The client's Close names the last block only at its first try, and so
// never succeeds if that came before the NameNode had heard of the block before it.
func (c *blockChain) complete(ctx context.Context) (err error) {
	if c.current != nil {
		if c.previous, err = c.current.finish(); err != nil {
			return err
		}
	}
	client := c.session.client
	request := fields{"src": c.name, "clientName": client.Name(), "fileId": c.fileID, "last": c.previous}
	return storage.Retry(ctx, c.session.dataNodeTimeout, notReplicatedYet, func() error {
		response, err := execute(client, "complete", request)
		if err == nil && !response.get("result").Bool() {
			return gohdfs.ErrReplicating
		}
		return err
	})
}
