package s3

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// defaultRegion is what stores without regions expect.
	defaultRegion = "us-east-1"
	// attempts, with their backoff, outlast about storage.RetryTimeout of throttling. AWS_MAX_ATTEMPTS replaces it.
	attempts     = 12
	firstBackoff = 25 * time.Millisecond
	maxBackoff   = 5 * time.Second
	dialTimeout  = 10 * time.Second
	// silence is how long a connection may bring nothing. That includes its idle time and the sending of a part.
	silence         = 90 * time.Second
	idleTimeout     = 15 * time.Second
	idleConnections = 256
)

// Options add to the SDK's own configuration.
type Options struct {
	// Count, if set, is told of every request and of the bytes that it moves.
	Count func(operation string, requests, sent, received int64)
	// Config overrides the environment and the shared files.
	Config []func(*config.LoadOptions) error
}

func (o Options) newClient() (*sdk.Client, error) {
	network := awshttp.NewBuildableClient().WithReadTimeout(silence).
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = idleConnections, idleConnections, idleTimeout
		})
	overrides := append([]func(*config.LoadOptions) error{config.WithHTTPClient(network), config.WithLogger(logging.Nop{})}, o.Config...)
	settings, err := config.LoadDefaultConfig(context.Background(), overrides...)
	if err != nil {
		return nil, failure.Environment.Errorf("the AWS configuration cannot be used: %w", err)
	}
	return sdk.NewFromConfig(settings, func(client *sdk.Options) {
		client.Region = cmp.Or(client.Region, defaultRegion)
		client.UsePathStyle = client.BaseEndpoint != nil
		client.HTTPClient = countingClient{client.HTTPClient, o.Count}
		client.Credentials = explainedCredentials{client.Credentials}
		client.Retryer = newRetryer()
		client.ContinueHeaderThresholdBytes = -1 // Asking before each part would double its round trips.
	}), nil
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		// The SDK's quota of retries would fail a whole load at the first burst of throttling.
		o.MaxAttempts, o.RateLimiter = attempts, ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if code := codeOf(err); attempt > 1 && (code == "ExpiredToken" || code == "InvalidToken") {
				return 0, err // The chain has had its chance to renew them.
			}
			return backoff(attempt), nil
		})
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(judgeRetry)}, o.Retryables...)
	})
}

func backoff(attempt int) time.Duration {
	most := min(firstBackoff<<min(attempt, 10), maxBackoff)
	return most/2 + rand.N(most/2)
}

// judgeRetry corrects the SDK's own opinion.
func judgeRetry(err error) aws.Ternary {
	switch {
	case lacksCredentials(err):
		return aws.FalseTernary
	case statusOf(err) == http.StatusConflict, statusOf(err) == http.StatusTooManyRequests, isCutShort(err):
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

// countingClient counts each try of each request, since each is paid for.
type countingClient struct {
	client sdk.HTTPClient
	count  func(operation string, requests, sent, received int64)
}

func (c countingClient) Do(request *http.Request) (*http.Response, error) {
	operation, meter := awsmiddleware.GetOperationName(request.Context()), storage.MeterOf(request.Context())
	operation = strings.TrimSuffix(operation, "V2")
	count := func(usage storage.Usage) {
		if meter.Add(operation, usage); c.count != nil {
			c.count(operation, usage.Requests, usage.Sent, usage.Received)
		}
	}
	count(storage.Usage{Requests: 1, Sent: max(request.ContentLength, 0)})
	response, err := c.client.Do(request)
	if err == nil {
		response.Body = countedBody{response.Body, count}
	}
	return response, err
}

type countedBody struct {
	io.ReadCloser
	count func(storage.Usage)
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.count(storage.Usage{Received: int64(n)})
	return n, err
}
