#!/usr/bin/env bash
# Runs the Dockerfile's steps in clean Debian 13 roots, and a clone's build under a prefix. Needs root.
# usage: clean_root.sh EMPTY_FOLDER [MIRROR]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
work=$(cd "$1" && pwd)

git clone -q "file://$checkout" "$work/context"
debootstrap --variant=minbase trixie "$work/base" "${@:2}" >"$work/debootstrap.log"
# A root reaches the packages as this machine does, but keeps the sources of its own release.
for setting in /etc/apt/apt.conf.d /etc/hosts; do
  [[ ! -e $setting ]] || cp -rLT "$setting" "$work/base$setting"
done

inside() { chroot "${user[@]}" "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"; }

while read -r word rest; do
  case $word in
    FROM)
      root=$work/$([[ $rest == *" AS "* ]] && echo "${rest##* }" || echo image) user=()
      cp -a "$work/base" "$root"
      ;;
    COPY)
      from=$work/context
      [[ $rest != --from=* ]] || { rest=${rest#--from=} from=$work/${rest%% *} rest=${rest#* }; }
      read -ra sources <<<"${rest% *}"
      mkdir -p "$root${rest##* }"
      # shellcheck disable=SC2086 # A source may be a pattern.
      for source in "${sources[@]}"; do cp -r "$from"/$source "$root${rest##* }"; done
      ;;
    RUN) inside sh -c "$rest" </dev/null >>"$work/steps.log" 2>&1 ;;
    USER) user=("--userspec=$rest:$rest") ;;
  esac
done <"$work/context/docker/Dockerfile"

echo "The image, as $(inside id -un):"
inside decant demo --seconds 2 --port 0 | tail -n 2
# Here it must stay on loopback, and has no broker.
inside sh -c 'sed "s/0.0.0.0:[0-9]*/127.0.0.1:0/; /mqtt:/s/mosquitto:1883/127.0.0.1:1/; s|rooms.esp|/etc/decant/&|" \
  /etc/decant/decant.yaml >/tmp/decant.yaml'
inside DECANT_TOKEN=only-for-this-test timeout --preserve-status 2 decant serve /tmp/decant.yaml 2>/dev/null

# The first stage has built a clone already.
echo "A prefix, with the clone gone:"
root=$work/build user=()
inside cmake --install /build --prefix /opt/decant >>"$work/steps.log"
rm -r "$root/src" "$root/build"
inside /opt/decant/bin/decant demo --seconds 2 --port 0 | tail -n 2
