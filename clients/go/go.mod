module sandboxclaim.invalid/sandboxclaim.git/clients/go

go 1.27
