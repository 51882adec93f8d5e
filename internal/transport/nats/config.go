package nats

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/carbonload/carbonload/internal/failure"
)

// Config says how to reach NATS.
type Config struct {
	// URL holds one or more URLs, separated by commas.
	URL            string
	User, Password string
	Token          string
	// Credentials, CA, Certificate and Key are the paths of files.
	Credentials          string
	CA, Certificate, Key string
	// Replicas is the number of copies of the queue. Zero leaves it as it is, or makes one.
	Replicas int
}

// errBadURL does not show the URL, which may hold a password.
var errBadURL = failure.Usage.Errorf("--nats is not a URL such as nats://host:4222; give a password through --nats-password")

// check finds the mistakes that NATS's client would pass over, or report along with a secret.
func (c Config) check() error {
	for address := range strings.SplitSeq(c.URL, ",") {
		if !strings.Contains(address, "://") {
			address = "nats://" + strings.TrimSpace(address)
		}
		// A slash in a password would make the user's name a host.
		if parsed, err := url.Parse(strings.TrimSpace(address)); err != nil || parsed.User == nil && strings.Contains(address, "@") {
			return errBadURL
		}
	}
	switch {
	case c.Password != "" && c.User == "":
		return failure.Usage.Errorf("--nats-password needs --nats-user")
	case (c.Certificate == "") != (c.Key == ""):
		return failure.Usage.Errorf("--nats-cert and --nats-key must be given together")
	}
	for flag, path := range map[string]string{"--nats-creds": c.Credentials, "--nats-ca": c.CA, "--nats-cert": c.Certificate, "--nats-key": c.Key} {
		// The path is left out, in case it is the file's content.
		_, err := os.Stat(path)
		if missing, ok := errors.AsType[*fs.PathError](err); ok && path != "" {
			return failure.Usage.Errorf("%s takes the path of a file: %w", flag, missing.Err)
		}
	}
	return nil
}

func (c Config) options() (options []nats.Option) {
	if c.User != "" {
		options = append(options, nats.UserInfo(c.User, c.Password))
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token))
	}
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(c.Credentials))
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	if c.Certificate != "" {
		options = append(options, nats.ClientCert(c.Certificate, c.Key))
	}
	return options
}

// address is the URL without the logins in it.
func (c Config) address() string {
	addresses := strings.Split(c.URL, ",")
	for i, address := range addresses {
		addresses[i] = address[strings.LastIndex(address, "@")+1:]
	}
	return strings.Join(addresses, ",")
}

// explain adds the likely fix to an error from connecting.
func (c Config) explain(err error) error {
	text := strings.ToLower(err.Error()) // the client keeps no more of some causes
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization) || strings.Contains(text, "authorization"):
		return failure.Environment.Errorf("NATS at %s refused the login (%w); check --nats-user and --nats-password, --nats-token or --nats-creds", c.address(), err)
	case untrusted:
		return failure.Environment.Errorf("cannot trust NATS at %s (%w); give its authority with --nats-ca", c.address(), err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return failure.Environment.Errorf("NATS at %s does not offer TLS; turn it on there, or leave out tls://, --nats-ca and --nats-cert", c.address())
	case strings.Contains(text, "tls"):
		return failure.Environment.Errorf("TLS with NATS at %s failed (%w); check --nats-cert and --nats-key, which the server may require", c.address(), err)
	}
	return fmt.Errorf("cannot reach NATS at %s (%w); check --nats and that nats-server is running", c.address(), err)
}
