package sandboxclaim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"
)

const (
	portWait             = 30 * time.Second
	defaultTouchInterval = 30 * time.Second
)

// WaitForPort gives the host:port of a named port once it accepts connections, which may take up to 30 seconds.
func (sandbox Acquired) WaitForPort(ctx context.Context, port string) (string, error) {
	address, found := sandbox.Addresses[port]
	if !found {
		return "", fmt.Errorf("%w: sandbox %s has no port %q", ErrConfig, sandbox.Name, port)
	}
	ctx, cancel := context.WithTimeout(ctx, portWait)
	defer cancel()
	// A node that does not route the address yet may drop the attempt, rather than refuse it.
	dialer := net.Dialer{Timeout: time.Second}
	for {
		connection, err := dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			return address, connection.Close()
		}
		if !sleep(ctx, 50*time.Millisecond) {
			return "", fmt.Errorf("sandbox %s is %w at %s; does the runtime's clientSelector select this pod? %w",
				sandbox.Name, ErrUnreachable, address, ctx.Err())
		}
	}
}

// KeepAlive touches a sandbox until the context ends, which gives nil, or the sandbox does, which gives
// ErrSandboxEnded. It logs any other failure. Wait for it before a release, which a late touch would cancel.
func (c *Client) KeepAlive(ctx context.Context, sandbox Acquired) error {
	interval := time.Duration(sandbox.TouchEverySeconds * float64(time.Second))
	setDefault(&interval, defaultTouchInterval)
	for sleep(ctx, interval) {
		if err := c.Touch(ctx, sandbox.Name); errors.Is(err, ErrSandboxEnded) {
			return err
		} else if err != nil && ctx.Err() == nil {
			slog.Warn("sandbox not renewed", "sandbox", sandbox.Name, "error", err)
		}
	}
	return nil
}
