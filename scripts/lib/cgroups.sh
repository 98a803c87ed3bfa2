# shellcheck shell=bash
# Gives a node a cgroup subtree of its own, on cgroup v1 and v2, so that clusters cannot see each other's pods.

: "${state:?}"
readonly cgroup_root=/sys/fs/cgroup
readonly pod_controllers='+cpu +cpuset +memory +pids'

is_cgroup_v2() { [[ -e $cgroup_root/cgroup.controllers ]]; }

# Prints "FOLDER CONTROLLERS PATH" for each v1 hierarchy of this process.
v1_hierarchies() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers || ! -d $cgroup_root/${controllers#name=} ]] ||
      echo "$cgroup_root/${controllers#name=} $controllers $path"
  done </proc/self/cgroup
}

enter_new_cgroup() {
  local group
  group=$(mktemp -u "$1/sandboxclaim.XXXXXXXX")
  echo "$group" >>"$state/cgroups"
  mkdir "$group"
  # A new v1 cpuset has no CPUs or memory nodes, and takes no process until it does.
  if [[ -e $1/cpuset.effective_cpus ]]; then
    cat "$1/cpuset.cpus" >"$group/cpuset.cpus"
    cat "$1/cpuset.mems" >"$group/cpuset.mems"
  fi
  # Four times the usual weight: beside a compiler, a new pod has been seen to flap between ready and not.
  [[ ! -e $group/cpu.shares ]] || echo 4096 >"$group/cpu.shares"
  [[ ! -e $group/cpu.weight ]] || echo 400 >"$group/cpu.weight"
  echo $$ >"$group/cgroup.procs"
}

enter_new_cgroups() {
  local folder path
  if is_cgroup_v2; then
    # Under the root, because a v2 cgroup that holds processes cannot hand controllers down.
    echo "$pod_controllers" >"$cgroup_root/cgroup.subtree_control" ||
      fail "$cgroup_root cannot hand down the controllers that pods need ($pod_controllers)"
    enter_new_cgroup "$cgroup_root"
  else
    while read -r folder _ path; do enter_new_cgroup "$folder${path%/}"; done <<<"$(v1_hierarchies)"
  fi
}

# Runs in the new cgroup and mount namespaces: makes the cluster's subtree look like the whole tree.
mount_own_cgroups() {
  local hierarchies folder controllers alias
  if is_cgroup_v2; then
    umount --recursive "$cgroup_root"
    mount -t cgroup2 cgroup2 "$cgroup_root"
    mkdir "$cgroup_root/components"
    echo $$ >"$cgroup_root/components/cgroup.procs"
    echo "$pod_controllers" >"$cgroup_root/cgroup.subtree_control"
    return
  fi
  hierarchies=$(v1_hierarchies)
  umount --recursive "$cgroup_root"
  mount -t tmpfs tmpfs "$cgroup_root"
  while read -r folder controllers _; do
    mkdir "$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
    for alias in ${controllers//,/ }; do
      [[ $controllers != *,* ]] || ln -s "$folder" "$cgroup_root/$alias"
    done
  done <<<"$hierarchies"
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

remove_cgroups() {
  local group
  [[ -e $state/cgroups ]] || return 0
  while read -r group; do await remove_cgroup "$group"; done <"$state/cgroups"
}
