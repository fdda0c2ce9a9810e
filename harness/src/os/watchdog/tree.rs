//! Finds the processes that a command has started: through /proc on Linux, and through `ps` where there is none.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use nix::unistd::Pid;

/// This process's children, among which are the orphans that it has adopted.
pub fn children() -> Vec<Pid> {
    let this = Pid::this();
    match fs::read_to_string(format!("/proc/self/task/{this}/children")) {
        Ok(list) => list.split_whitespace().filter_map(|id| id.parse().ok()).map(Pid::from_raw).collect(),
        // Not every kernel is built with that file.
        Err(_) => all_processes().filter(|process| parent_of(*process) == Some(this)).collect(),
    }
}

fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

fn parent_of(process: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(')')?;
    after_name.split_whitespace().nth(1)?.parse().ok().map(Pid::from_raw)
}

/// The members of the leader's group, and all that descend from them or are in a group that one of those leads.
pub fn family(leader: Pid) -> Vec<Pid> {
    let listed = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]).output();
    let table = listed.map(|listed| String::from_utf8_lossy(&listed.stdout).into_owned()).unwrap_or_default();
    let ids =
        |line: &str| <[i32; 3]>::try_from(Vec::from_iter(line.split_whitespace().flat_map(str::parse))).ok();
    let rows = Vec::from_iter(table.lines().filter_map(ids));
    let mut family = BTreeSet::from([leader.as_raw()]);
    while let Some([newcomer, ..]) = rows.iter().find(|[id, parent, group]| {
        !family.contains(id) && (family.contains(parent) || family.contains(group))
    }) {
        family.insert(*newcomer);
    }
    family.remove(&leader.as_raw());
    family.into_iter().map(Pid::from_raw).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};

    use super::*;

    #[test]
    fn the_process_table_names_our_parent() {
        assert!(all_processes().any(|process| process == Pid::this()));
        assert_eq!(parent_of(Pid::this()), Some(Pid::parent()));
    }

    #[test]
    fn ps_finds_a_child_in_its_own_session_and_an_orphan_in_the_group() {
        let script = "(sleep 60 & echo $!); setsid sh -c 'echo $$; exec sleep 60' & wait";
        let mut shell =
            Command::new("sh").args(["-c", script]).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(shell.stdout.take().unwrap()).lines().take(2);
        let mut started = Vec::from_iter(lines.map(|line| Pid::from_raw(line.unwrap().parse().unwrap())));
        started.sort();
        let found = family(Pid::from_raw(shell.id().cast_signed()));
        started.iter().for_each(|process| kill(*process, Signal::SIGKILL).unwrap());
        shell.wait().unwrap();
        assert_eq!(found, started);
    }
}
