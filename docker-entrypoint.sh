#!/bin/sh
# Copy the compiled kernels to a folder that numba can write to, and then run the command.
# On another kind of processor than the builder's, numba compiles them anew at start.
set -e
if [ ! -d "$NUMBA_CACHE_DIR" ]; then
    cp -R --no-preserve=mode /opt/cardiorules/kernels "$NUMBA_CACHE_DIR"
fi
exec cardiorules "$@"
