ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 nodejs node-lodash node-typescript \
    && rm -rf /var/lib/apt/lists/*

COPY transpile.js preload.js /opt/proctor/
RUN cd /tmp && node /opt/proctor/transpile.js --bake && node /opt/proctor/transpile.js --bake --check \
    && rm main.*
