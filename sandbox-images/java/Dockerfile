ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN mkdir -p /usr/share/man/man1 && apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 openjdk-21-jdk-headless \
        libjavatuples-java \
    && rm -rf /var/lib/apt/lists/*

# A class-data archive halves the time that the compiler takes to start.
RUN mkdir /opt/proctor && cd /tmp \
    && echo 'import java.util.*; class Main { static int f(List<Integer> xs) { for (int x : xs) { return x; } return xs.stream().map(x -> x + 1).reduce(0, Integer::sum) + ("" + xs).length(); } }' >Main.java \
    && javac -J-XX:+UseSerialGC -J-XX:ArchiveClassesAtExit=/opt/proctor/javac.jsa -proc:none Main.java >/dev/null \
    && rm Main.*

COPY Warm.java /opt/proctor/
RUN javac -d /opt/proctor/warm /opt/proctor/Warm.java
