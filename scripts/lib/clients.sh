# shellcheck shell=bash
# The tools that generate, check and test the Python and Go clients.

need_client_tools() { :; }

lint_clients() { :; }
