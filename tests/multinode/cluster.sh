#!/usr/bin/env bash
# Several hosts on one machine, made of namespaces. It needs no root and has no route to the outside.
#
#   cluster.sh run HOSTS COMMAND...   runs COMMAND on a head beside host1 to hostN; all of it ends with COMMAND
#   cluster.sh run-as-root ...        the same for root alone, and for programs that set groups, as Slurm does
#   cluster.sh check                  says why namespaces cannot be made here, and fails, if so
#
# Within COMMAND, mpirun reaches the hosts by name. They share all files but /dev/shm and /run/cluster/local.
#
#   cluster.sh processes HOST         lists the host's process numbers
#   cluster.sh cut HOST               drops its packets in silence
#   cluster.sh lose HOST              the same, and kills its processes and refuses logins
#   cluster.sh reset                  kills the processes of all hosts, and mends them
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
self=$(realpath "$0")
readonly self state=/run/cluster subnet=10.213.0
readonly namespaces=(--mount --net --uts --pid --fork --kill-child --mount-proc)
readonly isolated=(unshare --user --map-root-user "${namespaces[@]}")

add_host() {
  local host=host$1 address=$subnet.$1
  mkdir -p "$state/$host"/{local,shm}
  ip netns add "$host"
  ip link add "to-$host" up master switch type veth peer name wire netns "$host"
  ip -netns "$host" -batch - <<<"address add $address/24 dev wire
link set wire up
link set lo up"
  echo "$address $host" >>"$state/names"
}

build() {
  mount -t tmpfs cluster /run
  mkdir -p "$state"/{local,tmp}
  hostname head
  # Without an address of its own a bridge borrows a port's, and cutting that port would cut off the head too.
  ip -batch - <<<"link set lo up
link add switch up address 02:00:00:00:00:fe type bridge
address add $subnet.254/24 dev switch"
  printf '%s\n' "127.0.0.1 localhost" "$subnet.254 head" >"$state/names"
  for ((number = 1; number <= $1; ++number)); do add_host "$number"; done
  mount --bind "$state/names" /etc/hosts
  printf '#!/bin/sh\nexec "%s" login "$@"\n' "$self" >"$state/login"
  chmod +x "$state/login"

  export LOCKSTEP_TEST_CLUSTER=$1 TMPDIR=$state/tmp
  export PRTE_MCA_plm_ssh_agent=$state/login PRTE_MCA_plm_ssh_no_tree_spawn=1
  export OMPI_MCA_plm_rsh_agent=$state/login OMPI_MCA_plm_rsh_no_tree_spawn=1  # Open MPI 4
  export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$state/login UCX_TLS=self,sm,tcp  # MPICH
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=$subnet.0/24
  # Each host takes all of the machine's cores for its own.
  export OMPI_MCA_mpi_yield_when_idle=1 OMP_NUM_THREADS=1
}

# What mpirun has in place of ssh.
login() {
  local host=$1
  shift
  if [[ ! -d $state/$host || -e $state/$host/lost ]]; then
    echo "cannot log in to $host" >&2
    exit 255
  fi
  exec nsenter --net="/run/netns/$host" unshare --mount --uts sh -c "hostname $host &&
    mount --bind $state/$host/local $state/local && mount --bind $state/$host/shm /dev/shm && $*"
}

kill_processes() { ip netns pids "$1" | xargs --no-run-if-empty kill -KILL 2>/dev/null || true; }

verb=${1:-}
if [[ $verb =~ ^(login|processes|cut|lose|reset)$ && ! -d $state ]]; then
  echo "$verb works only within cluster.sh run" >&2
  exit 2
fi
case $verb in
  run) exec "${isolated[@]}" "$self" inside "${@:2}" ;;
  run-as-root) exec unshare "${namespaces[@]}" "$self" inside "${@:2}" ;;
  check) "${isolated[@]}" "$self" inside 1 "$self" login host1 true ;;
  inside)
    # This shell stays as process 1, to reap orphans. Its exit takes every other process with it.
    (($$ == 1))
    build "$2"
    "${@:3}"
    ;;
  login) login "${@:2}" ;;
  processes) ip netns pids "$2" ;;
  cut) ip link set "to-$2" nomaster ;;
  lose)
    touch "$state/$2/lost"
    kill_processes "$2"
    ip link set "to-$2" nomaster
    ;;
  reset)
    for folder in "$state"/host*; do
      kill_processes "${folder##*/}"
      rm -rf "$folder"/{lost,local/*}
      ip link set "to-${folder##*/}" master switch
    done
    ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$self" >&2
    exit 2
    ;;
esac
