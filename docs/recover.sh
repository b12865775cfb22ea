#!/bin/sh
# Writes the current version of every archived file below TARGET/<machine>/, with zstd, b3sum and jq alone.
# usage: recover.sh ARCHIVE TARGET
set -eu
archive=$1 target=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# FILE OFFSET LENGTH
slice() { dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip="$2" count="$3" status=none; }

# Cut every pack into its chunks, and collect the captures.
for pack in "$archive"/raw/packs/*.zst; do
    size=$(tail -c 4 "$pack" | od -An -tu1 | awk '{ print $1 + 256 * ($2 + 256 * ($3 + 256 * $4)) }')
    tail -c $((size + 12)) "$pack" | zstd -dc >"$work/manifest"
    zstd -dc "$pack" >"$work/plain"
    offset=0
    jq -r '.frames[].chunks[] | @tsv' "$work/manifest" | while read -r hash length; do
        slice "$work/plain" "$offset" "$length" >"$work/$hash"
        offset=$((offset + length))
    done
    jq -c '.files[] | .file as $file | .captures[] | . + {$file}' "$work/manifest" >>"$work/captures"
done

# Replay each file's captures. Their times give the order, and the hashes show if a clock was wrong.
# Names go through printf, with an octal escape for each backslash, newline and byte that is not UTF-8.
jq -rs 'def octal: "\\0\(. / 64 | floor)\((. / 8 | floor) % 8)\(. % 8)";
    def escaped: [explode[] | if . == 10 or . == 92 then octal
        elif . >= 1113728 and . < 1113856 then . - 1113600 | octal else [.] | implode end] | add;
    unique_by([.file, .time, .size]) | .[]
    | "file \("\(.file.machine)/\(.file.in_home)/\(.file.path)" | escaped)",
      (.parts[] | if .chunk then "chunk \(.chunk | join(" "))" else "previous \(.previous | join(" "))" end),
      "end \(.hash)"' "$work/captures" | while read -r step rest; do
    case $step in
    file)
        case /$rest/ in */../*) echo "$rest leads out of the target" >&2 && exit 1 ;; esac
        path=$target/$(printf %b "$rest")
        : >"$work/version"
        ;;
    chunk) set -- $rest && slice "$work/$1" "$2" "$3" >>"$work/version" ;;
    previous) slice "$path" $rest >>"$work/version" ;;
    end)
        [ "$(b3sum --no-names "$work/version")" = "$rest" ] || { echo "$path does not match its hash" >&2 && exit 1; }
        mkdir -p "$(dirname "$path")"
        mv "$work/version" "$path"
        ;;
    esac
done
