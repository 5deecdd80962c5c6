ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 swiftlang libc6-dev libstdc++-14-dev binutils \
    && rm -rf /var/lib/apt/lists/*

# Compiling Foundation's module takes longer than all the rest, so it is done once, here.
RUN mkdir -p /opt/proctor && cd /tmp \
    && printf 'import Foundation\nimport Glibc\nprint(sqrt(4.0))\n' >main.swift \
    && swiftc -Onone -swift-version 5 -module-cache-path /opt/proctor/modules main.swift -o main \
    && ./main && rm main main.swift \
    && chmod -R a+rX /opt/proctor
