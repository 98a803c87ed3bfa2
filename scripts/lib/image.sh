# shellcheck shell=bash
# ./dev image: the program and its libraries as an OCI image, with no container engine.

: "${root:?}"
readonly trusted_authorities=/etc/ssl/certs/ca-certificates.crt

# Takes a finished build folder. Leaves there image/, the files, and image.tar.
pack_image() {
  local binary=$1/sandboxclaim files=$1/image layout=$1/image-layout image
  apt_install ca-certificates umoci
  image=$layout:localhost/$("$binary" --version | tr ' ' :)
  rm -rf "$files" "$layout" "$1/image.tar"
  stage_program "$binary" "$files"
  stage_glibc "$binary" "$files"
  stage_licences "$files"
  install -D -m 644 "$root/LICENSE" "$files/licences/sandboxclaim"
  install -D -m 644 "$trusted_authorities" "$files$trusted_authorities"
  chmod -R a+rX "$files"
  umoci init --layout "$layout"
  umoci new --image "$image"
  quietly umoci insert --rootless --image "$image" "$files" /
  umoci config --image "$image" --config.user 65532:65532 --config.entrypoint /bin/sandboxclaim \
    --config.env "SSL_CERT_FILE=$trusted_authorities"
  umoci gc --layout "$layout"
  tar -C "$layout" -cf "$1/image.tar" oci-layout index.json blobs
  rm -r "$layout"
}

image() {
  (($# == 0)) || misuse "image takes no arguments"
  need_system_toolchain
  build
  pack_image "$root/build"
  echo "$root/build/image.tar"
}
