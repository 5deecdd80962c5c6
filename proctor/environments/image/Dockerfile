ARG BASE=debian:bookworm-slim

FROM ${BASE} AS install
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates
COPY extra /extra
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CERT=/etc/ssl/certs/ca-certificates.crt
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX
RUN find /extra -name '*.crt' -exec cat {} + >>"$SSL_CERT_FILE" \
    && python3 -m venv /venv && /venv/bin/pip install --find-links /extra uv

# Debian has one Python. Any other comes from conda-forge.
ARG PYTHON_VERSION
COPY install_python.py /
RUN mkdir /opt/python && if [ -n "$PYTHON_VERSION" ]; then \
    /venv/bin/pip install --find-links /extra py-rattler \
    && /venv/bin/python /install_python.py /opt/python "$PYTHON_VERSION" \
    && /opt/python/bin/python3 -m compileall -q -x 'test|lib2to3' /opt/python/lib/python3*; fi

# The root is read-only at run time, so bytecode has to be compiled now.
COPY requirements.txt /
ARG ALWAYS
RUN /venv/bin/uv pip install --no-cache --compile-bytecode \
    --python "$(PATH=/opt/python/bin:$PATH command -v python3)" --find-links /extra \
    --target /opt/packages -r /requirements.txt $ALWAYS

# Samples have no network to download NLTK's data from. NLTK reads VADER's only from a zip file.
ARG NLTK_DATA
RUN if [ -n "$NLTK_DATA" ]; then \
    XDG_CACHE_HOME=/all/cache /venv/bin/python /extra/unpack_conda.py /all nltk_data=2022.05.27 \
    && cd /all/lib/nltk_data/sentiment && python3 -m zipfile -c vader_lexicon.zip vader_lexicon \
    && cd .. && mkdir /opt/python/nltk_data && cp -r --parents $NLTK_DATA /opt/python/nltk_data \
    && rm -r /all; fi

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends python3 libseccomp2 libgomp1 \
    && rm -rf /var/lib/apt/lists/* && python3 -m compileall -q /usr/lib/python3*
ARG SYSTEM_PACKAGES
RUN if [ -n "$SYSTEM_PACKAGES" ]; then apt-get update \
    && apt-get install -y --no-install-recommends $SYSTEM_PACKAGES \
    && rm -rf /var/lib/apt/lists/*; fi
COPY --from=install /opt /opt
# A process that a sample starts finds the packages and their commands, as the sample does.
# Programs name /tmp outright, and only the scratch folder is writable.
RUN python=$(PATH=/opt/python/bin:$PATH command -v python3) \
    && ln -s "$python" /usr/local/bin/python3 && ln -s "$python" /usr/local/bin/python \
    && echo /opt/packages >"$(python3 -c 'import site; print(site.getsitepackages()[0])')/opt.pth" \
    && cp -rsn /opt/packages/bin /usr/local/ \
    && rm -r /tmp && ln -s /scratch /tmp
