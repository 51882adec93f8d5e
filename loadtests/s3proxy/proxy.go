// Package s3proxy stands between a client and an S3 server, to slow requests down, fail them or count them.
package s3proxy

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Fault answers a request. next passes it on to the server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy is an http.Handler. It is safe for concurrent use.
type Proxy struct {
	next  http.Handler
	mutex sync.Mutex
	fault Fault
}

// New returns a proxy of the server at a URL, which passes everything on until Set is called.
func New(server *url.URL) *Proxy {
	return &Proxy{next: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			r.Out.Host = r.In.Host // It is signed.
		},
		Transport: &http.Transport{MaxIdleConnsPerHost: 512, DisableCompression: true},
		ErrorLog:  log.New(io.Discard, "", 0), // Clients do hang up.
	}}
}

// Set gives a fault all later requests. Nil passes them on.
func (p *Proxy) Set(fault Fault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fault = fault
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	fault := p.fault
	p.mutex.Unlock()
	if fault == nil {
		p.next.ServeHTTP(w, r)
	} else {
		fault(w, r, p.next)
	}
}

// When gives a fault the requests that pass a test, and passes the others on.
func When(test func(*http.Request) bool, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if test(r) {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// IsCommit reports whether a request puts a version of a Delta log.
func IsCommit(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/_delta_log/") && strings.HasSuffix(r.URL.Path, ".json")
}

// Refuse answers with an error of S3's, and does not pass the request on.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused by the proxy</Message></Error>", code)
	}
}

// Throttle refuses a request as S3 does when it gets too many.
func Throttle(w http.ResponseWriter, r *http.Request, next http.Handler) {
	Refuse(http.StatusServiceUnavailable, "SlowDown")(w, r, next)
}

// DropReply lets the server carry a request out, and then hangs up on the client.
func DropReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// CutBody hangs up halfway through the body of the reply.
func CutBody(w http.ResponseWriter, r *http.Request, next http.Handler) {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	if reply.Body.Len() > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// Delay holds each request back, as distance would.
func Delay(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(delay)
		next.ServeHTTP(w, r)
	}
}
