# Usage: run.sh MEBIBYTES
cp /opt/proctor/Compare.dll /opt/proctor/main.runtimeconfig.json .
DOTNET_GCHeapHardLimit=$(printf %x $(($1 << 20))) exec /opt/proctor/dotnet main.dll
