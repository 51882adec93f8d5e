package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// statusOf returns the status of the reply that an error came from, or zero.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}

// codeOf returns the store's name for an error, such as NoSuchKey.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// isCutShort reports whether a reply began well and then broke off.
func isCutShort(err error) bool {
	_, unreadable := errors.AsType[*smithy.DeserializationError](err)
	return unreadable && errors.Is(err, io.ErrUnexpectedEOF)
}

// isMissing reports whether there is no such key. A reply to HEAD says the same of a missing bucket.
func isMissing(err error) bool {
	return statusOf(err) == http.StatusNotFound && codeOf(err) != "NoSuchBucket" && codeOf(err) != "NoSuchUpload"
}

// denial matches fs.ErrPermission without saying so.
type denial struct{ error }

func (denial) Is(target error) bool { return target == fs.ErrPermission }

// explain is storage.Explain for the SDK's errors.
func (o object) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	if cause := o.lastingCause(err); errors.Is(cause, fs.ErrPermission) {
		return failure.PermissionDenied.Errorf("%s %q: %w", action, o.location, cause)
	} else if cause != nil {
		return failure.Environment.Errorf("%s %q: %w", action, o.location, cause)
	}
	return storage.Explain(action, o.location, plain(err))
}

// lastingCause returns what an operator has to mend, with the fix, or nil.
func (o object) lastingCause(err error) error {
	if cause, ok := errors.AsType[credentialsError](err); ok {
		return cause
	}
	status, code := statusOf(err), codeOf(err)
	switch {
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket %q does not exist; create it, or check its name and AWS_ENDPOINT_URL", o.bucket)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed", code == "IllegalLocationConstraintException":
		return fmt.Errorf("the bucket %q is not in the region %s; set AWS_REGION to %s", o.bucket, o.client.Options().Region, regionIn(err))
	case code == "ExpiredToken", code == "TokenRefreshRequired":
		return errors.New("the AWS credentials have expired; renew them, or use a profile or a role, whose credentials renew themselves")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "InvalidToken":
		return denial{fmt.Errorf("the store does not accept the AWS credentials (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE", code)}
	case code == "RequestTimeTooSkewed":
		return errors.New("this machine's clock is too far from the store's; set it right")
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return denial{fmt.Errorf("access is denied; allow these credentials %s there, in their IAM policy and the bucket's", permissionFor(err))}
	case status == http.StatusNotImplemented, status/100 == 4 && !mayPassOrIsExpected(err):
		return plain(err)
	}
	return nil
}

func mayPassOrIsExpected(err error) bool {
	switch statusOf(err) {
	case http.StatusNotFound, http.StatusConflict, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	return codeOf(err) == "RequestTimeout" || codeOf(err) == "BadDigest" || codeOf(err) == "IncompleteBody"
}

// regionIn returns the bucket's region, from a reply that refused another.
func regionIn(err error) string {
	reply, _ := errors.AsType[*smithyhttp.ResponseError](err)
	_, expected, _ := strings.Cut(err.Error(), "expecting '")
	expected, _, _ = strings.Cut(expected, "'")
	return cmp.Or(reply.Response.Header.Get("X-Amz-Bucket-Region"), expected, "the bucket's")
}

// permissionFor names the IAM action that a failed call needs.
func permissionFor(err error) string {
	operation := "DeleteObjects" // whose reply holds the refusal of each key
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		operation = call.OperationName
	}
	switch operation {
	case "GetObject", "HeadObject":
		return "s3:GetObject (and s3:ListBucket, without which a missing key is denied too)"
	case "ListObjectsV2":
		return "s3:ListBucket"
	case "ListMultipartUploads":
		return "s3:ListBucketMultipartUploads"
	case "AbortMultipartUpload":
		return "s3:AbortMultipartUpload"
	case "DeleteObject", "DeleteObjects":
		return "s3:DeleteObject"
	}
	return "s3:PutObject"
}

// plain drops the SDK's layers from an error, and with them the endpoint's URL, which may hold a password.
func plain(err error) error {
	if isMissing(err) {
		return fs.ErrNotExist
	}
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if _, timedOut := errors.AsType[*net.OpError](err); errors.Is(err, ended) && !timedOut {
			return ended
		}
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("the store answered %s: %.300s", refusal.ErrorCode(), refusal.ErrorMessage())
	}
	if lost, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from the store (%v); check AWS_ENDPOINT_URL and the network", lost.Err) //nolint:errorlint // It must not pass for the end of a file.
	}
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		if strings.Contains(call.Err.Error(), "endpoint rule error") { // It quotes the URL.
			return failure.Environment.Errorf("the endpoint cannot be used; set AWS_ENDPOINT_URL to http(s)://HOST:PORT, and check AWS_REGION")
		}
		return errors.New(call.Err.Error())
	}
	return err
}

// credentialsError means that the SDK's chain gave no credentials.
type credentialsError struct{ reason string }

func (e credentialsError) Error() string {
	return "there are no usable AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, " +
		"or log in again if a session has expired: " + e.reason
}

func lacksCredentials(err error) bool {
	_, ok := errors.AsType[credentialsError](err)
	return ok
}

// explainedCredentials tells a failure to get credentials from one of the store.
type explainedCredentials struct{ chain aws.CredentialsProvider }

func (c explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if c.chain == nil {
		return aws.Credentials{}, credentialsError{"none are configured"}
	}
	credentials, err := c.chain.Retrieve(ctx)
	if _, ran := errors.AsType[*processcreds.ProviderError](err); ran { // It quotes what the process printed.
		return credentials, credentialsError{"the profile's credential_process failed, or printed something else"}
	}
	if err != nil && ctx.Err() == nil {
		return credentials, credentialsError{err.Error()}
	}
	return credentials, err
}
