# What `go build` comes to for one file, without the start-up that takes most of its time.
set -e
/opt/proctor/tools/compile -p main -complete -dwarf=false -importcfg /opt/proctor/importcfg -o main.a main.go
exec /opt/proctor/tools/link -s -w -importcfg /opt/proctor/importcfg -o main main.a
