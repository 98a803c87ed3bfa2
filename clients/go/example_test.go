package sandboxclaim_test

import (
	"context"
	"fmt"
	"log"

	sandboxclaim "sandboxclaim.invalid/sandboxclaim.git/clients/go"
)

func Example() {
	ctx := context.Background()
	client, err := sandboxclaim.New(sandboxclaim.Config{Runtime: "my-agent"})
	if err != nil {
		log.Fatal(err)
	}
	sandbox, err := client.Acquire(ctx, sandboxclaim.AcquireRequest{SessionID: "chat-1", Handle: "code/default"})
	if err != nil {
		log.Fatal(err)
	}
	inUse, done := context.WithCancel(ctx)
	kept := make(chan error)
	go func() { kept <- client.KeepAlive(inUse, sandbox) }()

	address, err := sandbox.WaitForPort(ctx, "http")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("working at", address)

	synced, err := client.Sync(ctx, sandbox.Name)
	done()
	<-kept
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("promoted as", synced.Version)
	if err := client.Release(ctx, sandboxclaim.ReleaseRequest{SessionID: "chat-1", Immediate: true}); err != nil {
		log.Fatal(err)
	}
}
