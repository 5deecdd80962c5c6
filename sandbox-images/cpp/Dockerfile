ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 g++ binutils-gold \
    && rm -rf /var/lib/apt/lists/*

# A precompiled header serves only the flags that it was made with. g++ picks one from the folder.
RUN mkdir /opt/proctor && cd /opt/proctor \
    && echo '#include <bits/stdc++.h>' >everything.h && echo '#include <iostream>' >iostream.h \
    && for header in everything.h iostream.h; do mkdir $header.gch \
        && printf '%s\n' 0 2 | xargs -P 2 -I LEVEL g++ -std=c++17 -OLEVEL $header -o $header.gch/LEVEL \
        || exit 1; done
COPY build.sh header.awk /opt/proctor/
