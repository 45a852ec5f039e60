FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /src
ENV UV_PROJECT_ENVIRONMENT=/opt/cardiorules UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
# The dependencies come first, so that their layer is reused when only our code changes.
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --frozen --no-dev --no-install-project
COPY cardiorules cardiorules
COPY service service
COPY workers workers
RUN uv sync --frozen --no-dev --no-editable
# Compile the kernels now, so that a container starts warm.
RUN NUMBA_CACHE_DIR=/opt/cardiorules/kernels /opt/cardiorules/bin/python -P -m cardiorules_workers.warm_up \
 && NUMBA_CACHE_DIR=/opt/cardiorules/kernels /opt/cardiorules/bin/python -P -m cardiorules_service.warm_up
COPY docker-entrypoint.sh /opt/cardiorules/bin/

FROM python:3.11-slim
COPY --from=build /opt/cardiorules /opt/cardiorules
# Only /tmp is written to, so the root may be read-only.
ENV PATH=/opt/cardiorules/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/kernels
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["api", "--host", "0.0.0.0"]
