ARG BASE=debian:trixie-slim

# Debian has no .NET, so it comes from conda-forge.
FROM ${BASE} AS download
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates
COPY extra /extra
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CERT=/etc/ssl/certs/ca-certificates.crt
RUN find /extra -name '*.crt' -exec cat {} + >>"$SSL_CERT_FILE" \
    && python3 -m venv /venv && /venv/bin/pip install --find-links /extra py-rattler \
    && /venv/bin/python /extra/unpack_conda.py /opt/csharp dotnet-sdk=8 dotnet-runtime=8

FROM ${BASE}
RUN mkdir -p /usr/share/man/man1 && apt-get update \
    && apt-get install -y --no-install-recommends python3 libseccomp2 libstdc++6 libssl3t64 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=download /opt/csharp /opt/csharp

# The compiler is called directly: `dotnet build` takes several times as long.
COPY Compare.cs Usings.cs /opt/proctor/
ENV DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
RUN cd /opt/proctor && root=/opt/csharp/lib/dotnet \
    && ln -s "$root/dotnet" dotnet && ln -s "$root"/sdk/*/Roslyn/bincore roslyn \
    && ls "$root"/packs/Microsoft.NETCore.App.Ref/*/ref/net*/System*.dll | sed 's/^/-r:/' >references.rsp \
    && echo '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' >main.runtimeconfig.json \
    && ./dotnet roslyn/csc.dll -nologo -noconfig @references.rsp -target:library -out:Compare.dll Compare.cs
COPY run.sh /opt/proctor/

# Beside the compiler's libraries, where .NET looks for them.
COPY Warm.cs /opt/proctor/
RUN cd /opt/proctor && cp main.runtimeconfig.json roslyn/Warm.runtimeconfig.json \
    && ./dotnet roslyn/csc.dll -nologo -noconfig -optimize @references.rsp -out:roslyn/Warm.dll \
        -r:roslyn/Microsoft.CodeAnalysis.dll -r:roslyn/Microsoft.CodeAnalysis.CSharp.dll Warm.cs
