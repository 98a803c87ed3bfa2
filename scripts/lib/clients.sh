# shellcheck shell=bash
# The tools that generate, check and test the Python and Go clients.

: "${root:?}"
readonly oapi_codegen_version=v2.9.0
readonly oapi_codegen=$SANDBOXCLAIM_CACHE/clients/go-$oapi_codegen_version/oapi-codegen

need_client_tools() {
  apt_install git
  need_python_tools
  venv_install mcp "$root/examples/mcp/requirements.txt"
  need_go
}

need_oapi_codegen() {
  [[ ! -x $oapi_codegen ]] || return 0
  echo "Building oapi-codegen $oapi_codegen_version"
  quietly env CGO_ENABLED=0 GOTOOLCHAIN=auto GOBIN="${oapi_codegen%/*}" \
    go install "github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@$oapi_codegen_version"
}

python_models() {
  datamodel-codegen --input docs/openapi.yaml --input-file-type openapi \
    --output-model-type typing.TypedDict --no-use-closed-typed-dict --strict-nullable --target-python-version 3.15 \
    --use-schema-description --use-field-description --disable-timestamp --use-double-quotes --formatters builtin
}

go_models() { "$oapi_codegen" -config clients/go/oapi-codegen.yaml docs/openapi.yaml; }

# Takes a generator and the file that holds its output.
is_current() {
  local fresh
  fresh=$("$1") || return
  [[ -z ${REWRITE_CLIENTS:-} ]] || echo "$fresh" >"$2"
  diff -u "$2" - <<<"$fresh" || fail "$2 is behind docs/openapi.yaml; run: REWRITE_CLIENTS=1 ./dev lint clients"
}

lint_clients() {
  need_client_tools
  need_oapi_codegen
  is_current python_models clients/python/sandboxclaim/models.py &&
    is_current go_models clients/go/models.go &&
    flake8 clients/python examples/mcp &&
    mypy --strict --cache-dir "$SANDBOXCLAIM_CACHE/clients/mypy" \
      --python-executable "$SANDBOXCLAIM_CACHE/venvs/mcp/bin/python" clients/python/sandboxclaim examples/mcp &&
    gofmt -d clients/go | diff /dev/null - &&
    CGO_ENABLED=0 go -C clients/go vet . ./testdata
}
