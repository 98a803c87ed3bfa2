# shellcheck shell=bash
# The tools that generate, check and test the Python and Go clients.

: "${root:?}"
readonly client_tools=$SANDBOXCLAIM_CACHE/clients
readonly oapi_codegen_version=v2.9.0
readonly oapi_codegen=$client_tools/go-$oapi_codegen_version/oapi-codegen

# Takes a name, and a file that pins every package.
venv_install() {
  local venv=$client_tools/$1
  # Copied last, so an interrupted install or a changed pin installs again.
  ! cmp -s "$2" "$venv/installed" || return 0
  echo "Installing from PyPI into $venv: ${2#"$root/"}"
  quietly /usr/bin/python3 -m venv --clear --without-pip "$venv"
  quietly /usr/bin/python3 -m pip --python "$venv/bin/python" install --no-deps --requirement "$2"
  cp "$2" "$venv/installed"
}

need_client_tools() {
  apt_install git python3-pip
  venv_install tools "$root/clients/tools.txt"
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
  "$client_tools/tools/bin/datamodel-codegen" --input docs/openapi.yaml --input-file-type openapi \
    --output-model-type typing.TypedDict --no-use-closed-typed-dict --strict-nullable --target-python-version 3.11 \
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
  apt_install flake8
  is_current python_models clients/python/sandboxclaim/models.py &&
    is_current go_models clients/go/models.go &&
    /usr/bin/python3 -m flake8 clients/python examples/mcp &&
    "$client_tools/tools/bin/mypy" --strict --cache-dir "$client_tools/mypy" \
      --python-executable "$client_tools/mcp/bin/python" clients/python/sandboxclaim examples/mcp &&
    gofmt -d clients/go | diff /dev/null - &&
    CGO_ENABLED=0 go -C clients/go vet . ./testdata
}
