# From the root of a clone:
#   docker build -f docker/Dockerfile -t monoculture-harness .
#   docker build -f docker/Dockerfile -t monoculture-harness:cuda --build-arg TORCH=cu130 .
#   docker build -f docker/Dockerfile -t monoculture-leaderboard --target leaderboard .

# Any Debian-like image whose `python` is 3.11 or later and has venv.
ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS tools
ARG PIP_INDEX_URL
ARG PIP_CERT
RUN python -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
ENV PATH=$PATH:/opt/uv/bin UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never UV_COMPILE_BYTECODE=1
RUN uv venv /opt/venv
ENV VIRTUAL_ENV=/opt/venv
WORKDIR /src
COPY constraints.txt docker/pins.txt ./

FROM tools AS wheel
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
COPY . .
RUN uv build --wheel --build-constraints pins.txt --out-dir /dist

FROM tools AS leaderboard-packages
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
COPY leaderboard/requirements.txt ./
RUN uv pip install -c constraints.txt -c pins.txt -r requirements.txt

FROM tools AS harness-packages
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
# PyTorch's name for a build: cpu, or a CUDA release such as cu130.
ARG TORCH=cpu
# A folder or page that holds that build, where PyTorch's own index is out of reach.
ARG TORCH_WHEELS
COPY pyproject.toml ./
RUN if [ -n "$TORCH_WHEELS" ]; then set -- --find-links "$TORCH_WHEELS"; \
    else set -- --torch-backend "$TORCH"; fi \
    && uv pip install "$@" -c constraints.txt -c pins.txt -r pyproject.toml \
    && uv pip freeze | grep -x "torch==.*+$TORCH"

# A layer of its own, so that a change to the code reuses the large one.
FROM wheel AS package
RUN uv pip install --no-deps --prefix /package /dist/*.whl

FROM ${BASE} AS runtime
# The folders are open to all, so that `--user "$(id -u)"` works too.
RUN useradd --uid 1000 --user-group --home-dir /cache harness \
    && install -d -m 1777 /cache /work /work/runs /work/submissions
ENV PATH=/opt/venv/bin:$PATH HOME=/cache USER=harness PYTHONUNBUFFERED=1 \
    HF_HOME=/cache/huggingface HARNESS_CACHE=/cache/harness HF_HUB_DISABLE_TELEMETRY=1
WORKDIR /work
USER 1000:1000

FROM runtime AS leaderboard
COPY --from=leaderboard-packages /opt/venv /opt/venv
COPY --from=package /package /opt/venv
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "from http.client import HTTPConnection; c = HTTPConnection('127.0.0.1', 8501); c.request('GET', '/_stcore/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["harness", "leaderboard", "--host", "0.0.0.0"]

FROM runtime AS harness
COPY --from=harness-packages /opt/venv /opt/venv
COPY --from=package /package /opt/venv
# On CUDA, torch would build some kernels with a C compiler, which the image lacks.
ENV TORCH_DISABLE_NATIVE_JIT=1
VOLUME ["/cache", "/work/runs"]
# An unhandled SIGTERM does nothing to a container's first process.
STOPSIGNAL SIGINT
ENTRYPOINT ["harness"]
CMD ["--help"]
