# What `swiftc` comes to for one file, without the driver that takes a third of its time.
# Not optimised, or `assert` would check nothing.
set -e
bin=/usr/libexec/swift/bin lib=/usr/libexec/swift/lib/swift
$bin/swift-frontend -frontend -c -primary-file main.swift -o main.o -module-name main -Onone \
  -swift-version 5 -suppress-warnings -disable-objc-interop -empty-abi-descriptor \
  -module-cache-path /opt/proctor/modules -resource-dir $lib -plugin-path $lib/host/plugins
$bin/swift-autolink-extract main.o -o main.autolink
exec $bin/clang -pie -Xlinker -rpath -Xlinker $lib/linux $lib/linux/*/swiftrt.o main.o \
  @main.autolink -L $lib/linux -lswiftCore -o main
