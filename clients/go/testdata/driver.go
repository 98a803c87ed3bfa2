// Lets the tests that both clients share drive this one: a line of JSON in for each call, and one out.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	sandboxclaim "sandboxclaim.invalid/sandboxclaim.git/clients/go"
)

type command struct {
	Call       string
	Body       json.RawMessage
	Name       string
	Delegation string
	Seconds    float64
}

var client *sandboxclaim.Client

func decoded[T any](body json.RawMessage) (value T) {
	if err := json.Unmarshal(body, &value); err != nil {
		panic(err)
	}
	return value
}

func run(ctx context.Context, next command) (reply any, err error) {
	switch next.Call {
	case "new":
		deadline := time.Duration(next.Seconds * float64(time.Second))
		client, err = sandboxclaim.New(sandboxclaim.Config{
			Runtime: next.Name, AcquireDeadline: deadline, SyncDeadline: deadline, OtherDeadline: deadline})
		return nil, err
	case "acquire":
		return client.AcquireFor(ctx, decoded[sandboxclaim.AcquireRequest](next.Body), next.Delegation)
	case "touch":
		return nil, client.Touch(ctx, next.Name)
	case "sync":
		return client.Sync(ctx, next.Name)
	case "release":
		return nil, client.Release(ctx, decoded[sandboxclaim.ReleaseRequest](next.Body))
	case "waitForPort":
		return decoded[sandboxclaim.Acquired](next.Body).WaitForPort(ctx, next.Name)
	case "keepAlive":
		return nil, client.KeepAlive(ctx, decoded[sandboxclaim.Acquired](next.Body))
	}
	panic("unknown call: " + next.Call)
}

// describe names an error as the Python client would.
func describe(err error) map[string]any {
	failure := map[string]any{"text": err.Error()}
	if refused, ok := errors.AsType[*sandboxclaim.RefusedError](err); ok {
		failure["kind"], failure["status"], failure["refusal"] = "Refused", refused.Status, refused.Refusal
	}
	for kind, target := range map[string]error{
		"ConfigurationError": sandboxclaim.ErrConfig,
		"Unreachable":        sandboxclaim.ErrUnreachable,
		"SandboxEnded":       sandboxclaim.ErrSandboxEnded,
		"SyncConflict":       sandboxclaim.ErrSyncConflict,
	} {
		if errors.Is(err, target) {
			failure["kind"] = kind
		}
	}
	return failure
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var next command
		if input.Decode(&next) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		reply, err := run(ctx, next)
		cancel()
		answer := map[string]any{"reply": reply}
		if err != nil {
			answer = map[string]any{"failure": describe(err)}
		}
		if output.Encode(answer) != nil {
			return
		}
	}
}
