#!/bin/sh
# numba needs a cache that it can write to. On another kind of processor than the builder's, it compiles anew at start.
set -e
[ -d "$NUMBA_CACHE_DIR" ] || cp -R --no-preserve=mode /opt/cardiorules/kernels "$NUMBA_CACHE_DIR"
exec cardiorules "$@"
