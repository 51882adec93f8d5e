package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// writerKey names the metadata by which a writer knows its own object.
const writerKey = "carbonload-writer"

// creation is the making of one object, which happens at once in its last request.
type creation struct {
	object
	// writer is unique. A request that is repeated after a lost reply finds its own object in the way, and knows it by this.
	writer string
	// replaces lifts the condition that the key is free.
	replaces bool
}

func (o object) newCreation() creation { return creation{object: o, writer: rand.Text()} }

func (c creation) metadata() map[string]string {
	if c.replaces {
		return nil
	}
	return map[string]string{writerKey: c.writer}
}

func (c creation) ifNoneMatch() *string {
	if c.replaces {
		return nil
	}
	return new("*")
}

func (c creation) put(ctx context.Context, content io.ReadSeeker) error {
	return c.conclude(ctx, func(watch func(*sdk.Options)) error {
		_, err := c.client.PutObject(ctx, &sdk.PutObjectInput{Bucket: &c.bucket, Key: &c.key, Body: content, IfNoneMatch: c.ifNoneMatch(), Metadata: c.metadata()}, watch)
		return err
	})
}

// conclude sends the last request, and finds out what came of it. Its error had no effect only if that is true of every try.
func (c creation) conclude(ctx context.Context, send func(watch func(*sdk.Options)) error) error {
	var inDoubt bool
	err := send(func(o *sdk.Options) { o.Retryer = doubtingRetryer{o.Retryer, &inDoubt} })
	if err == nil {
		return nil
	}
	inDoubt = inDoubt || mayHaveActed(err)
	taken := statusOf(err) == http.StatusPreconditionFailed
	if (taken || inDoubt) && !c.replaces {
		if found, headErr := c.client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &c.bucket, Key: &c.key}); headErr == nil && found.Metadata[writerKey] == c.writer {
			return nil
		}
	}
	switch {
	case taken:
		err = c.explain("create", fs.ErrExist)
	case statusOf(err) == http.StatusNotImplemented:
		err = c.noConditions()
	default:
		err = c.explain("create", err)
	}
	if inDoubt {
		return err
	}
	return storage.NoEffect(err)
}

// doubtingRetryer notes whether a try that failed may have had its effect.
type doubtingRetryer struct {
	aws.Retryer
	inDoubt *bool
}

func (r doubtingRetryer) IsErrorRetryable(err error) bool {
	*r.inDoubt = *r.inDoubt || mayHaveActed(err)
	return r.Retryer.IsErrorRetryable(err)
}

// mayHaveActed is false for a request that was never sent, or that the store itself turned down.
func mayHaveActed(err error) bool {
	if lost, ok := errors.AsType[*net.OpError](err); ok && lost.Op == "dial" || lacksCredentials(err) {
		return false
	}
	status := statusOf(err)
	return status/100 != 3 && status/100 != 4 && status != http.StatusNotImplemented && codeOf(err) != "SlowDown"
}

func (o object) noConditions() error {
	return failure.Environment.Errorf("the store of the bucket %q does not honour If-None-Match on a put, so two commits could overwrite each other; "+
		"upgrade it, or keep the table elsewhere. It can still hold input", o.bucket)
}

// PutIfAbsent implements storage.Store.
func (s *Store) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	o, err := s.at("create", location)
	if err != nil {
		return storage.NoEffect(err)
	}
	var cleaning sync.WaitGroup
	defer cleaning.Wait()
	known, _ := s.proofs.LoadOrStore(o.bucket, &proof{})
	if err := known.(*proof).obtain(ctx, o, &cleaning); err != nil {
		return storage.NoEffect(err)
	}
	return o.newCreation().put(ctx, bytes.NewReader(data))
}

// proof is the knowledge that a bucket's store refuses to put a key that is taken. Some take the header and ignore it.
type proof struct {
	mutex    sync.Mutex
	obtained bool
}

// obtain puts one key twice, beside the first that needs the proof, where the credentials must be allowed to write.
func (p *proof) obtain(ctx context.Context, beside object, cleaning *sync.WaitGroup) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.obtained {
		return nil
	}
	probe := beside.withKey(storage.ParseURL(storage.TempBeside(beside.location)).Path[1:])
	probe.location = beside.location
	put := func() error {
		_, err := probe.client.PutObject(ctx, &sdk.PutObjectInput{Bucket: &probe.bucket, Key: &probe.key, Body: bytes.NewReader([]byte("probe")), IfNoneMatch: new("*")})
		return err
	}
	err := put()
	if err == nil || statusOf(err) == http.StatusPreconditionFailed {
		defer cleaning.Go(func() { _ = probe.remove(context.WithoutCancel(ctx)) }) // CLEAN FILES takes it otherwise.
	}
	// A third try makes sure that CLEAN FILES has not removed the key between the first two.
	for try := 2; try <= 3 && err == nil; try++ {
		err = put()
	}
	switch p.obtained = statusOf(err) == http.StatusPreconditionFailed; {
	case p.obtained:
		return nil
	case err == nil || statusOf(err) == http.StatusNotImplemented:
		return probe.noConditions()
	}
	return probe.explain("create", err)
}
