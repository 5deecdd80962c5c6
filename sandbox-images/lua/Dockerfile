ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 lua5.4 lua-unit \
    && rm -rf /var/lib/apt/lists/*
