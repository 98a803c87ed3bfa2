// Package sandboxclaim calls the Sandbox API, which gives an agent's conversation a locked-down Kubernetes pod.
package sandboxclaim

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand"
	"net/http"
	"net/url"
	"os"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
)

// Config needs only Runtime.
type Config struct {
	// Runtime is the name of the AgentRuntime.
	Runtime string
	// These default to SANDBOXCLAIM_URL, SANDBOXCLAIM_CA_FILE and SANDBOXCLAIM_TOKEN_FILE.
	URL, CAFile, TokenFile string
	// How long a call may take, with its retries. The defaults outlast the daemon's own limits, so that its
	// answer is heard: 3 minutes, 11 minutes and 1 minute.
	AcquireDeadline, SyncDeadline, OtherDeadline time.Duration
}

// Client makes one runtime's calls, and fills in their AgentRuntime. It is safe for concurrent use.
type Client struct {
	config   Config
	endpoint endpoint
}

// New checks the settings, and does not connect.
func New(config Config) (*Client, error) {
	setDefault(&config.URL, os.Getenv("SANDBOXCLAIM_URL"))
	setDefault(&config.CAFile, os.Getenv("SANDBOXCLAIM_CA_FILE"))
	setDefault(&config.TokenFile, os.Getenv("SANDBOXCLAIM_TOKEN_FILE"))
	setDefault(&config.AcquireDeadline, 3*time.Minute)
	setDefault(&config.SyncDeadline, 11*time.Minute)
	setDefault(&config.OtherDeadline, time.Minute)
	daemon, err := newEndpoint(config.URL, config.CAFile, config.TokenFile)
	if err != nil {
		return nil, err
	}
	return &Client{config, daemon}, nil
}

// Acquire finds or creates a session's sandbox, and waits until it is ready.
func (c *Client) Acquire(ctx context.Context, request AcquireRequest) (Acquired, error) {
	return c.AcquireFor(ctx, request, "")
}

// AcquireFor is Acquire with the delegation token of the user whose mount or browser session it is.
func (c *Client) AcquireFor(ctx context.Context, request AcquireRequest, delegation string) (Acquired, error) {
	var sandbox Acquired
	request.AgentRuntime = c.config.Runtime
	err := c.retry(ctx, c.config.AcquireDeadline,
		call{operation: "acquire", request: request, reply: &sandbox, delegation: delegation})
	return sandbox, err
}

// Touch renews a sandbox, and cancels its release.
func (c *Client) Touch(ctx context.Context, name string) error {
	return c.retry(ctx, c.config.OtherDeadline,
		call{operation: "touch", claim: &name, request: ClaimRequest{c.config.Runtime}})
}

// Sync promotes a sandbox's workspace to its target.
func (c *Client) Sync(ctx context.Context, name string) (Synced, error) {
	var synced Synced
	err := c.retry(ctx, c.config.SyncDeadline,
		call{operation: "sync", claim: &name, request: ClaimRequest{c.config.Runtime}, reply: &synced})
	return synced, err
}

// Release ends a session's sandboxes, or the one with the request's Handle.
func (c *Client) Release(ctx context.Context, request ReleaseRequest) error {
	request.AgentRuntime = c.config.Runtime
	return c.retry(ctx, c.config.OtherDeadline, call{operation: "release", request: request})
}

type call struct {
	operation      string
	claim          *string
	request, reply any
	delegation     string
}

func (c *Client) retry(ctx context.Context, deadline time.Duration, call call) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	end, _ := ctx.Deadline()
	var last error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := c.attempt(ctx, call)
		if !mayPass(err) {
			return err
		}
		// An attempt that the deadline cut short says less than the one before it.
		if last == nil || time.Now().Before(end) {
			last = err
		}
		if !sleep(ctx, pause/2+time.Duration(rand.Int63n(int64(pause/2)))) {
			return fmt.Errorf("%w; gave up: %w", last, ctx.Err())
		}
	}
}

func (c *Client) attempt(ctx context.Context, call call) error {
	body, err := json.Marshal(call.request)
	if err != nil {
		return err
	}
	route := call.operation
	if call.claim != nil {
		route = url.PathEscape(*call.claim) + "/" + route
	}
	status, reply, err := c.endpoint.post(ctx, route, body, call.delegation)
	switch {
	case err != nil:
		return err
	case call.reply == nil && status == http.StatusNoContent:
		return nil
	case call.reply != nil && status == http.StatusOK && json.Unmarshal(reply, call.reply) == nil:
		return nil
	}
	refused := &RefusedError{Status: status, namesClaim: call.claim != nil}
	if json.Unmarshal(reply, &refused.Refusal) != nil || refused.Reason == "" || refused.Message == "" {
		// Not quoted, since another server may echo the request's headers.
		refused.Refusal = Refusal{Reason: "UnexpectedReply", Message: "the reply is not the Sandbox API's"}
	}
	return refused
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err() == nil
}

func setDefault[T comparable](setting *T, value T) {
	if *setting == *new(T) {
		*setting = value
	}
}
