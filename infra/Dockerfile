# Built from the repository's root. Targets: `programs` for the services around fire_ops, and `cpu` or `cuda` for itself.
FROM mambaorg/micromamba:2 AS conda
USER root
COPY infra/programs.yml /tmp/programs.yml
RUN micromamba create --yes --prefix /opt/programs --file /tmp/programs.yml

FROM python:3.11-slim-bookworm AS programs
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 fire-ops \
    && install --directory --owner fire-ops --group fire-ops \
        /state /state/home /state/objects /state/postgres /state/proxy /state/redis /state/regions
COPY --from=conda /opt/programs /opt/programs
COPY infra /opt/infra
ENV PATH=/opt/venv/bin:/opt/programs/bin:$PATH FIRE_OPS_STATE=/state FIRE_OPS_BIND=0.0.0.0
USER 10001
WORKDIR /state
ENTRYPOINT ["/opt/infra/service"]

FROM python:3.11-slim-bookworm AS builder
RUN pip install --no-cache-dir "uv>=0.9" && python -m venv /opt/venv
ENV VIRTUAL_ENV=/opt/venv UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY requirements.lock ./

FROM builder AS cpu-builder
RUN grep -vE '^(cuda-|nvidia-|triton=)' requirements.lock >cpu.lock \
    && uv pip install --no-deps --torch-backend cpu --requirement cpu.lock
COPY pyproject.toml hatch_build.py package.json package-lock.json LICENSE README.md ./
COPY fire_ops fire_ops
RUN uv pip install --no-deps .

# PyTorch's own wheels bring CUDA's libraries, so the host needs only the driver and NVIDIA's container toolkit.
FROM builder AS cuda-builder
RUN uv pip install --no-deps --requirement requirements.lock
COPY pyproject.toml hatch_build.py package.json package-lock.json LICENSE README.md ./
COPY fire_ops fire_ops
RUN uv pip install --no-deps .

FROM programs AS cuda
COPY --from=cuda-builder /opt/venv /opt/venv
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM programs AS cpu
COPY --from=cpu-builder /opt/venv /opt/venv
