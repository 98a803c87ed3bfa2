# shellcheck shell=bash
# ./dev dist, and the tests of the library as other projects use it.

dist() { :; }

test_package() { :; }
