#!/bin/sh
# Usage: unshare --net --pid --fork --kill-child --mount-proc sh with_slurm.sh COMMAND...
# Starts a one-node SLURM on loopback, then runs the command. The namespaces keep it off the
# network and end it with the command.
set -eu
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mount -t tmpfs -o mode=0755 none /mnt
cd /mnt
mkdir state spool
host=$(hostname -s)
cat > slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=/mnt/munge.socket
SlurmUser=root
SlurmdUser=root
StateSaveLocation=/mnt/state
SlurmdSpoolDir=/mnt/spool
SlurmctldPidFile=/mnt/slurmctld.pid
SlurmdPidFile=/mnt/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
echo CgroupPlugin=cgroup/v1 > cgroup.conf
export SLURM_CONF=/mnt/slurm.conf PATH="$PATH:/usr/sbin"
mungekey -c -k munge.key
munged --key-file /mnt/munge.key --socket /mnt/munge.socket --pid-file /mnt/munge.pid \
  --log-file /mnt/munge.log --seed-file /mnt/munge.seed
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D > slurmd.log 2>&1 &
tries=0
until sinfo -h -o %t 2> /dev/null | grep -qx idle; do
  tries=$((tries + 1))
  [ $tries -lt 120 ] || { tail ./*.log; exit 1; }
  sleep 0.5
done
cd "$OLDPWD"
"$@"
