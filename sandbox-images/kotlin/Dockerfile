ARG BASE=debian:trixie-slim

# Debian has no recent Kotlin, so it comes from conda-forge.
FROM ${BASE} AS download
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates
COPY extra /extra
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CERT=/etc/ssl/certs/ca-certificates.crt
RUN find /extra -name '*.crt' -exec cat {} + >>"$SSL_CERT_FILE" \
    && python3 -m venv /venv && /venv/bin/pip install --find-links /extra py-rattler \
    && /venv/bin/python /extra/unpack_conda.py /opt/kotlin kotlin=2.3

FROM ${BASE}
RUN mkdir -p /usr/share/man/man1 && apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 openjdk-21-jre-headless \
    && rm -rf /var/lib/apt/lists/*
COPY --from=download /opt/kotlin /opt/kotlin

# A class-data archive halves the time that the compiler takes to start.
RUN mkdir -p /opt/proctor && cd /tmp \
    && ln -s "$(dirname "$(find /opt/kotlin -name kotlin-compiler.jar)")" /opt/proctor/lib \
    && echo 'fun main() { var xs: List<Int> = mutableListOf(1).map { it + 1 }; for (x in xs) if (x != 2) throw Exception("" + x) }' >main.kt \
    && java -XX:+UseSerialGC -XX:ArchiveClassesAtExit=/opt/proctor/kotlinc.jsa \
        -cp /opt/proctor/lib/kotlin-compiler.jar org.jetbrains.kotlin.cli.jvm.K2JVMCompiler \
        -no-reflect main.kt -d out >/dev/null \
    && ls out/MainKt.class && rm -r out main.kt

COPY Warm.kt /opt/proctor/
RUN cd /opt/proctor && java -cp lib/kotlin-compiler.jar org.jetbrains.kotlin.cli.jvm.K2JVMCompiler \
        -no-reflect -cp lib/kotlin-compiler.jar Warm.kt -d warm
