ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 golang-go \
    && rm -rf /var/lib/apt/lists/*

# The standard library, compiled once. With its index the compiler and linker run without `go build`.
RUN mkdir /opt/proctor \
    && CGO_ENABLED=0 GOCACHE=/opt/proctor/std go list -export \
        -f '{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}' std >/opt/proctor/importcfg \
    && ln -s "$(go env GOTOOLDIR)" /opt/proctor/tools \
    && chmod -R a+rX /opt/proctor
COPY build.sh build_test.sh test_main.go vet_config.py /opt/proctor/
RUN python3 /opt/proctor/vet_config.py >/opt/proctor/vet.cfg
