# Debian's programs, in place of two images that only a public registry has.
FROM debian:trixie-slim AS dind
RUN apt-get update && apt-get install -y --no-install-recommends docker.io docker-cli catatonit
# Left to itself, dockerd gives containerd 15 s to start. Under emulation that is too little.
RUN printf '%s\n' '#!/bin/sh' 'socket=/run/containerd/containerd.sock' 'containerd &' \
        'until [ -S $socket ]; do sleep 1; done' 'exec "$@" --containerd=$socket' \
        >/usr/local/bin/dockerd-entrypoint.sh \
    && printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]' >/etc/containerd/config.toml \
    && chmod +x /usr/local/bin/dockerd-entrypoint.sh \
    && mkdir -p /etc/docker && echo '{"insecure-registries": ["10.0.2.0/24"]}' >/etc/docker/daemon.json

FROM scratch AS pause
COPY --from=dind /usr/bin/catatonit /pause
USER 65535
ENTRYPOINT ["/pause", "-P"]
