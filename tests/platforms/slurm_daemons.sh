#!/usr/bin/env bash
# usage: slurm_daemons.sh COMMAND...
# Within cluster.sh: starts Slurm, with its controller on the head and a node on each host, and runs COMMAND.
set -euo pipefail
cluster=$(realpath "$(dirname "$0")/../multinode/cluster.sh")
readonly cluster state=/run/slurm hosts=$LOCKSTEP_TEST_CLUSTER
mkdir -p $state /run/munge

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=$state/controller
SlurmctldLogFile=$state/controller.log
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/%n
SlurmdLogFile=$state/%n.log
SlurmdPidFile=$state/%n.pid
TmpFS=/run/cluster/local
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
# Shorter waits than a real cluster's: for a dead node, for a message, and before a requeued job starts.
SlurmdTimeout=10
MessageTimeout=5
AuthInfo=cred_expire=5
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=host[1-$hosts] CPUs=2 Sockets=1 CoresPerSocket=2
PartitionName=all Nodes=ALL Default=YES
END
head -c 1024 /dev/urandom | install -m 400 /dev/stdin $state/munge.key
munged --force --key-file=$state/munge.key --log-file=$state/munge.log --seed-file=$state/munge.seed
slurmctld
for ((number = 1; number <= hosts; ++number)); do "$cluster" login "host$number" slurmd; done
until [[ $(sinfo --noheader --states=idle --format=%D) == "$hosts" ]]; do
  ((SECONDS < 60)) || { tail $state/*.log >&2 && exit 1; }
  sleep 0.2
done

# Slurm starts the ranks and gives them their cores.
unset "${!PRTE_MCA_plm@}" "${!OMPI_MCA_plm@}" "${!HYDRA_@}" OMP_NUM_THREADS
exec "$@"
