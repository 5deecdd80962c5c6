ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN mkdir -p /usr/share/man/man1 && apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 openjdk-21-jre-headless scala \
    && rm -rf /var/lib/apt/lists/*

# A class-data archive halves the time that the compiler takes to start.
RUN mkdir -p /opt/proctor && cd /tmp \
    && for part in library reflect compiler; do cp -L /usr/share/java/scala-$part.jar /opt/proctor/$part.jar; done \
    && echo 'object Main extends App { var xs: List[Int] = List(1).map(_ + 1); assert(xs == List(2), "" + xs) }' >main.scala \
    && java -XX:+UseSerialGC -XX:ArchiveClassesAtExit=/opt/proctor/scalac.jsa \
        -cp /opt/proctor/library.jar:/opt/proctor/reflect.jar:/opt/proctor/compiler.jar \
        scala.tools.nsc.Main -nobootcp -classpath /opt/proctor/library.jar main.scala >/dev/null \
    && ls Main.class && rm -f ./*.class main.scala

COPY Warm.scala /opt/proctor/
RUN cd /opt/proctor && mkdir warm && jars=library.jar:reflect.jar:compiler.jar \
    && java -cp $jars scala.tools.nsc.Main -nobootcp -classpath $jars -d warm Warm.scala
