# The service: `proctor serve` or `proctor worker`. Build it from the repository's root.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv libseccomp2 ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home proctor

# Behind a proxy, put its certificate (*.crt), or wheels fetched beforehand, in deploy/extra/.
COPY deploy/extra /tmp/extra
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt

# The dependencies have a layer of their own, which a change to the source does not rebuild.
COPY pyproject.toml requirements.lock /tmp/source/
RUN find /tmp/extra -name '*.crt' -exec cat {} + >>"$PIP_CERT" && cd /tmp/source \
    && python3 -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
extras = [project["optional-dependencies"][name] for name in ("postgres", "parquet", "generate")]; \
print(*sum(extras, project["dependencies"]), sep="\n")' >dependencies.txt \
    && python3 -m venv /opt/proctor \
    && /opt/proctor/bin/pip install --no-cache-dir --find-links /tmp/extra \
        --constraint requirements.lock --requirement dependencies.txt

COPY README.md /tmp/source/
COPY proctor /tmp/source/proctor
COPY api /tmp/source/api
COPY cli /tmp/source/cli
COPY worker /tmp/source/worker
COPY sandbox-images /tmp/source/sandbox-images
RUN /opt/proctor/bin/pip install --no-cache-dir --find-links /tmp/extra --no-deps /tmp/source \
    && rm -rf /tmp/source /tmp/extra

ENV PATH=/opt/proctor/bin:$PATH PROCTOR_HOME=/home/proctor
USER 10001
EXPOSE 8000
ENTRYPOINT ["proctor"]
CMD ["serve", "--host", "0.0.0.0"]
