ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 swiftlang libc6-dev libstdc++-14-dev binutils \
    && rm -rf /var/lib/apt/lists/*

COPY build.sh /opt/proctor/
# Compiling Foundation's module takes longer than all the rest, so it is done once, here.
RUN cd /tmp \
    && printf 'import Foundation\nimport Glibc\nprint(sqrt(4.0))\n' >main.swift \
    && sh /opt/proctor/build.sh && ./main && rm main* \
    && chmod -R a+rX /opt/proctor
