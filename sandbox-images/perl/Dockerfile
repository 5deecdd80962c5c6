ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 perl libdata-compare-perl \
        libtest-deep-perl \
    && rm -rf /var/lib/apt/lists/*
