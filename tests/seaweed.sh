#!/bin/sh
# Runs SeaweedFS on loopback until it is stopped, with S3 on PORT. It also takes the seven ports after that.
# Its access key is `tester` and its secret `tester-secret`. `weed` must be on the PATH.
#
# usage: seaweed.sh FOLDER PORT
set -eu
mkdir -p "$1"
cd "$1"
port=$2
cat >s3.json <<'END'
{"identities": [{"name": "tester", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "tester", "secretKey": "tester-secret"}]}]}
END
exec env -i HOME="$PWD" "$(command -v weed)" -logtostderr server -dir="$PWD" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=64 \
    -volume.minFreeSpace=0 -volume.preStopSeconds=0 \
    -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket="$PWD/s3.sock" -filer.localSocket="$PWD/filer.sock" \
    -s3.port="$port" -s3.port.grpc=$((port + 1)) -filer.port=$((port + 2)) -filer.port.grpc=$((port + 3)) \
    -master.port=$((port + 4)) -master.port.grpc=$((port + 5)) -volume.port=$((port + 6)) -volume.port.grpc=$((port + 7))
