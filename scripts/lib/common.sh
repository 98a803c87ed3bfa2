# shellcheck shell=bash
# What ./dev and scripts/cluster share: where installed tools live, and how to give up.

export SANDBOXCLAIM_CACHE=${SANDBOXCLAIM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sandboxclaim}
PATH=$SANDBOXCLAIM_CACHE/venvs/tools/bin:$SANDBOXCLAIM_CACHE/python/bin:$PATH
PATH=$SANDBOXCLAIM_CACHE/bin:$SANDBOXCLAIM_CACHE/kubernetes/bin:$SANDBOXCLAIM_CACHE/etcd/bin:$PATH:/usr/sbin:/sbin

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}
