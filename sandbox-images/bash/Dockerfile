ARG BASE=debian:trixie-slim
FROM ${BASE}

# Bash has no fractions, so scripts call bc and awk for them.
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 bc gawk \
    && rm -rf /var/lib/apt/lists/*
