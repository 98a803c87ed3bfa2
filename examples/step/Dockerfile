# A workspace's image: any base, with the sandboxclaim image copied in whole.
#   docker build --build-arg SANDBOXCLAIM=IMAGE -t WORKSPACE_IMAGE examples/step
ARG SANDBOXCLAIM=sandboxclaim:0.1.0
FROM ${SANDBOXCLAIM} AS sandboxclaim

FROM alpine:3.21
RUN apk add --no-cache curl
COPY --from=sandboxclaim / /opt/sandboxclaim/
COPY agent.sh /app/
ENTRYPOINT ["/opt/sandboxclaim/bin/ld.so", "/opt/sandboxclaim/bin/sandboxclaim", "step", "idle"]
