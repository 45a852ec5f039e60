# Any Debian-like image with Python 3.11, pip and ca-certificates.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# For a package mirror, or a proxy with its own certificate authority. None of them reaches the final image.
ARG PIP_INDEX_URL
ARG PIP_CERT
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /src
ENV UV_PROJECT_ENVIRONMENT=/opt/cardiorules UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
# The dependencies come first, so that their layer is reused when only our code changes.
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --no-cache --frozen --no-dev --no-install-project
COPY cardiorules cardiorules
COPY service service
COPY workers workers
RUN uv sync --no-cache --frozen --no-dev --no-editable
# Compile the kernels now, so that a container starts warm.
RUN NUMBA_CACHE_DIR=/opt/cardiorules/kernels /opt/cardiorules/bin/python -P -m cardiorules_workers.warm_up \
 && NUMBA_CACHE_DIR=/opt/cardiorules/kernels /opt/cardiorules/bin/python -P -m cardiorules_service.warm_up
COPY docker-entrypoint.sh /opt/cardiorules/bin/

FROM ${BASE}
# Celery takes a process whose group has no name for root's.
RUN groupadd --gid 10001 cardiorules \
 && useradd --uid 10001 --gid 10001 --no-log-init --no-create-home --home-dir /tmp --shell /usr/sbin/nologin cardiorules \
 && install --directory --owner 10001 --group 10001 --mode 700 /objects
COPY --from=build /opt/cardiorules /opt/cardiorules
# Only /tmp, TMPDIR and the storage are written to, so the root may be read-only.
ENV PATH=/opt/cardiorules/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/kernels
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["api", "--host", "0.0.0.0"]
