#!/usr/bin/env bash
# scripts/try-schedulers.sh [GRAFT]
# Runs the GNU parallel and Slurm recipes of docs/batch.md on 30 copies of the example model, and compares the results
# with those of a plain batch. Needs root, and Debian's parallel, slurm-wlm, munge and iproute2.
# Slurm gets its own network, which has only loopback, and its own process table, so no daemon outlives the script.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
graft=$(realpath "${1:-$top/build/.libs/graft}")
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$graft"
fi
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address besides 127.0.0.1

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
mkdir bin state spool models
ln -s "$graft" bin/graft
export PATH=$work/bin:$PATH SLURM_CONF=$work/slurm.conf PARALLEL_HOME=$work/state

example=$(find "$top/examples" -name '*.onnxtxt' | sort | head -n 1)
for i in $(seq 30); do
    mkdir "models/$i"
    graft run "$example" -o "models/$i/model.onnx" -p none >/dev/null
done
graft run models --out-dir wanted >/dev/null 2>&1

# recipe LINE: the code block of docs/batch.md that holds this text.
recipe() {
    awk -v RS='```[a-z]*\n' -v wanted="$1" 'NR % 2 == 0 && index($0, wanted)' "$top/docs/batch.md" | grep .
}

check() {
    diff -r wanted small
    [ "$(cat "${@:2}" | grep -c '"status": "ok"')" = 30 ]
    echo "$1: 30 models, each done once, with the same bytes as a plain batch"
    rm -r small "${@:2}"
}

recipe 'parallel ' >parallel.sh
bash parallel.sh 2>parallel.log
check "GNU parallel" report.jsonl

cat >slurm.conf <<END
ClusterName=graft
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=localhost Default=YES
END
mungekey --create --keyfile munge.key
munged --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munged.pid" \
    --log-file "$work/munged.log" --seed-file "$work/munged.seed"
slurmctld
slurmd

recipe '#SBATCH' >job.sh
timeout 120 sbatch --wait job.sh || { tail ./*.log slurm-*.out >&2 && exit 1; }
# One task is lost, and submitted again.
sed -n 's/.*"output": "\([^"]*\)".*/\1/p' report-3.jsonl | xargs rm report-3.jsonl
timeout 120 sbatch --wait --array=3 job.sh || { tail ./*.log slurm-*.out >&2 && exit 1; }
scontrol shutdown
check "Slurm job array" report-*.jsonl
