//! What a process tree is using, from `/proc`. On a system without that, it reads as nothing.

use std::collections::HashMap;

use nix::unistd::Pid;

pub struct Usage {
    pub processes: usize,
    /// The memory that belongs to those processes alone.
    pub private_bytes: u64,
}

/// One row of the process table.
struct ProcessEntry {
    pid: Pid,
    parent: Pid,
    group: Pid,
}

/// Counts `root`, the members of its process group, and all that descend from any of them.
pub fn of_tree(root: Pid) -> Usage {
    let pids = tree_members(root, process_table());
    Usage {
        processes: pids.len(),
        private_bytes: pids.into_iter().filter_map(private_bytes).sum(),
    }
}

/// The children of `root`, their children, and so on.
pub fn descendants(root: Pid) -> Vec<Pid> {
    descendants_in(root, &process_table())
}

fn tree_members(root: Pid, mut table: Vec<ProcessEntry>) -> Vec<Pid> {
    // A member of the group whose parent has ended still counts as the root's.
    for process in &mut table {
        if process.group == root {
            process.parent = root;
        }
    }

    let mut members = descendants_in(root, &table);
    members.push(root);
    members
}

fn descendants_in(root: Pid, table: &[ProcessEntry]) -> Vec<Pid> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for process in table {
        if process.pid != root {
            children
                .entry(process.parent)
                .or_default()
                .push(process.pid);
        }
    }

    let mut found = Vec::new();
    let mut unvisited = children.remove(&root).unwrap_or_default();
    while let Some(pid) = unvisited.pop() {
        unvisited.extend(children.remove(&pid).unwrap_or_default());
        found.push(pid);
    }
    found
}

/// Every process that can be read. One that ends meanwhile is left out.
#[cfg(target_os = "linux")]
fn process_table() -> Vec<ProcessEntry> {
    let Ok(processes) = procfs::process::all_processes() else {
        return Vec::new();
    };

    processes
        .filter_map(|process| process.ok()?.stat().ok())
        .map(|stat| ProcessEntry {
            pid: Pid::from_raw(stat.pid),
            parent: Pid::from_raw(stat.ppid),
            group: Pid::from_raw(stat.pgrp),
        })
        .collect()
}

/// Mapped files are left out: every process of a build would count the same compiler again.
#[cfg(target_os = "linux")]
fn private_bytes(pid: Pid) -> Option<u64> {
    use procfs::{FromBufRead, process::Status};

    // `Process::status` fails when the process's name is not UTF-8. A process chooses its own name,
    // and could so hide its memory.
    let bytes = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = Status::from_buf_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()?;

    let anonymous_kb = status.rssanon.unwrap_or(0);
    let shared_kb = status.rssshmem.unwrap_or(0);
    let swapped_kb = status.vmswap.unwrap_or(0);
    Some((anonymous_kb + shared_kb + swapped_kb) << 10)
}

#[cfg(not(target_os = "linux"))]
fn process_table() -> Vec<ProcessEntry> {
    Vec::new()
}

#[cfg(not(target_os = "linux"))]
fn private_bytes(_pid: Pid) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const INIT: Pid = Pid::from_raw(1);
    const ROOT: Pid = Pid::from_raw(10);
    const CHILD_IN_OWN_GROUP: Pid = Pid::from_raw(11);
    const GRANDCHILD: Pid = Pid::from_raw(12);
    const ORPHAN_IN_GROUP: Pid = Pid::from_raw(13);
    const UNRELATED: Pid = Pid::from_raw(20);

    fn table() -> Vec<ProcessEntry> {
        vec![
            ProcessEntry {
                pid: ROOT,
                parent: INIT,
                group: ROOT,
            },
            ProcessEntry {
                pid: CHILD_IN_OWN_GROUP,
                parent: ROOT,
                group: CHILD_IN_OWN_GROUP,
            },
            ProcessEntry {
                pid: GRANDCHILD,
                parent: CHILD_IN_OWN_GROUP,
                group: CHILD_IN_OWN_GROUP,
            },
            ProcessEntry {
                pid: ORPHAN_IN_GROUP,
                parent: INIT,
                group: ROOT,
            },
            ProcessEntry {
                pid: UNRELATED,
                parent: INIT,
                group: UNRELATED,
            },
        ]
    }

    #[test]
    fn descendants_are_found_whatever_their_group() {
        let found = descendants_in(ROOT, &table());

        assert_eq!(found, [CHILD_IN_OWN_GROUP, GRANDCHILD]);
    }

    #[test]
    fn a_tree_also_has_its_root_and_the_orphans_in_its_group() {
        let mut members = tree_members(ROOT, table());
        members.sort();

        assert_eq!(
            members,
            [ROOT, CHILD_IN_OWN_GROUP, GRANDCHILD, ORPHAN_IN_GROUP]
        );
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_process_whose_name_is_not_text_is_found_and_its_memory_counted() {
        use std::{
            io::Read,
            process::{Command, Stdio},
        };

        let mut child = Command::new("/bin/sh")
            .args([
                "-c",
                r"printf 'a) \377' > /proc/$$/comm && echo && read line",
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let pid = Pid::from_raw(child.id().cast_signed());
        let renamed = child.stdout.take().unwrap().read_exact(&mut [0]);

        let is_found = descendants(Pid::this()).contains(&pid);
        let usage = of_tree(pid);
        child.wait().unwrap();

        renamed.unwrap();
        assert!(is_found);
        assert!(usage.private_bytes > 0);
    }
}
