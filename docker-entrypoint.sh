#!/bin/sh
# Copy the compiled kernels to a folder that numba can write to, and then run the command.
# On another kind of processor than the builder's, numba compiles them anew at start.
set -e
if [ ! -d "$NUMBA_CACHE_DIR" ]; then
    # The folder outlives a container that is killed, so it must not get its name before it is whole.
    cp -RT --no-preserve=mode /opt/cardiorules/kernels "$NUMBA_CACHE_DIR.unfinished"
    mv -T "$NUMBA_CACHE_DIR.unfinished" "$NUMBA_CACHE_DIR"
fi
exec cardiorules "$@"
