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
