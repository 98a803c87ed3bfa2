package sandboxclaim

import (
	"errors"
	"fmt"
	"net/http"
)

// The kinds of failure, for errors.Is. No error holds a token.
var (
	// ErrConfig is a missing or unusable setting, or a daemon that the CA file does not vouch for.
	ErrConfig = errors.New("bad configuration")
	// ErrUnreachable is a daemon, or a sandbox's port, that has not answered in time.
	ErrUnreachable = errors.New("unreachable")
	// ErrSandboxEnded matches a refusal that says that the sandbox is gone.
	ErrSandboxEnded = errors.New("the sandbox has ended")
	// ErrSyncConflict matches a refusal whose work is stored as Version, beside Head.
	ErrSyncConflict = errors.New("the work conflicts with HEAD")
)

// RefusedError is the daemon's refusal. A reply that is not the API's has the reason UnexpectedReply.
type RefusedError struct {
	Refusal
	Status int
	// Without it, UnknownSandbox is about the registry.
	namesClaim bool
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s (%d): %s", e.Reason, e.Status, e.Message)
}

// Unwrap gives the kind of the refusal, if it has one.
func (e *RefusedError) Unwrap() error {
	switch {
	case e.Reason == "SyncConflict":
		return ErrSyncConflict
	case e.Reason == "SandboxEnded", e.Reason == "UnknownSandbox" && e.namesClaim:
		return ErrSandboxEnded
	}
	return nil
}

func mayPass(err error) bool {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Status == http.StatusServiceUnavailable || refused.Reason == "TooManyRequests"
	}
	return errors.Is(err, ErrUnreachable)
}
