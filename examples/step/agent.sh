#!/bin/sh
# Keeps its task in the workspace. If the policy names a gateway, that is asked for the review.
set -eu
cat >task.json
if [ -n "${GATEWAY_URL:-}" ]; then
  # Any process can read a command line, so the credential goes by the standard input.
  printf 'Authorization: Bearer %s\n' "$AGENTWORKFLOWS_API_KEY" |
    curl -fsS -o review.txt -H @- -H 'Content-Type: application/json' --data-binary @task.json \
      "$GATEWAY_URL/v1/chat/completions"
else
  echo "There is no gateway to ask about $(cat task.json)" >review.txt
fi
cat review.txt
