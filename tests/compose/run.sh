#!/usr/bin/env bash
# Starts docker-compose.yml for real, and grades the example file through it with two workers.
# It needs root on Debian and a Compose of version 2, and uses the private engine of .ci/.
set -euo pipefail
cd "$(dirname "$0")/../.."

compose=(docker-compose)
command -v docker-compose >/dev/null || compose=(docker compose)
compose+=(--project-name proctor-test)
work=$(mktemp -d)
clean_up() {
  [ $? = 0 ] || "${compose[@]}" logs --tail 20 api worker || true
  "${compose[@]}" down --volumes || true
  .ci/local-docker.sh stop
  rm -rf "$work" deploy/extra/host.crt
}
trap clean_up EXIT

.ci/local-docker.sh stop
eval "$(.ci/local-docker.sh start)"
.ci/local-docker.sh base
export DOCKER_BUILDKIT=0 DOCKER_SOCKET=${DOCKER_HOST#unix://} PROCTOR_WORKERS=1 PROCTOR_OFFLINE=1
export REDIS_IMAGE=proctor-test-redis POSTGRES_IMAGE=proctor-test-postgres
for name in redis postgres; do
  docker build -q --network host -t "proctor-test-$name" - <"tests/compose/$name.Dockerfile"
done
cp /etc/ssl/certs/ca-certificates.crt deploy/extra/host.crt
docker build -q --network host -t proctor-service -f deploy/Dockerfile .
.venv/bin/proctor images build 2>/dev/null
env -u PROCTOR_OFFLINE .venv/bin/proctor benchmarks pull humaneval --to "$work/benchmarks"

eval "$(.ci/local-docker.sh isolated)"
"${compose[@]}" up --detach --no-build --scale worker=2 --wait api worker
"${compose[@]}" cp "$work/benchmarks" api:/home/proctor/
key=$("${compose[@]}" logs --no-log-prefix key)
inside=(nsenter --net=/run/netns/proctor-docker env PROCTOR_URL=http://127.0.0.1:8000)

expect() { [ "$2" = "$3" ] || { echo "$1: expected $2, got $3" >&2 && exit 1; }; }
field() { .venv/bin/python -c "import json, sys; it = json.load(sys.stdin); print($1)"; }
expect "no key" 401 "$("${inside[@]}" curl -so /dev/null -w '%{http_code}' 127.0.0.1:8000/v1/runs)"
expect "published ports" 1 "$(docker ps --format '{{.Ports}}' | grep -c -- '->')"
expect workers 2 "$("${inside[@]}" curl -s -H "Authorization: Bearer $key" 127.0.0.1:8000/v1/workers |
  field 'len(it["workers"])')"
report=$("${inside[@]}" PROCTOR_API_KEY="$key" .venv/bin/proctor submit examples/samples.jsonl --json)
expect report "docker 6 1" "$(field \
  'it["provenance"]["sandbox"], it["samples"]["passed"], it["statuses"]["timeout"]' <<<"$report")"

"${compose[@]}" down
"${compose[@]}" up --detach --no-build --wait api worker
expect "runs after a restart" 1 "$("${inside[@]}" PROCTOR_API_KEY="$key" \
  .venv/bin/proctor runs list --json | field 'len(it)')"
echo "1 passed, 0 failed"
