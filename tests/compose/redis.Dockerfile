# Stands in for redis:7 on a machine with no registry.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends redis-server
