# Stands in for postgres:17 on a machine with no registry, with the variables that we use of it.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends postgresql \
    && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin/ \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
USER postgres
ENV PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD if [ ! -e "$PGDATA/PG_VERSION" ]; then \
        initdb -E UTF8 -U "$POSTGRES_USER" --pwfile "$POSTGRES_PASSWORD_FILE" -A scram-sha-256 \
        && echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf" \
        && echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres; \
    fi && exec postgres -h '*'
