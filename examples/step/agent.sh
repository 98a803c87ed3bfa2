#!/bin/sh
# Keeps its task in the workspace. If the policy names a gateway, that is asked for the review.
set -eu
cat >task.json
if [ -n "${GATEWAY_URL:-}" ]; then
  wget -qO review.txt --header "Authorization: Bearer $AGENTWORKFLOWS_API_KEY" --post-file task.json \
    "$GATEWAY_URL/v1/chat/completions"
else
  echo "There is no gateway to ask about $(cat task.json)" >review.txt
fi
cat review.txt
