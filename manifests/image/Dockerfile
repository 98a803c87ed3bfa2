# The same image as `./dev image` makes. From the top of the repository:
#   docker build -f manifests/image/Dockerfile -t IMAGE .
FROM gcc:16 AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY . /source
RUN /source/dev image

FROM scratch
COPY --from=build /source/build/image/ /
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
ENTRYPOINT ["/bin/sandboxclaim"]
