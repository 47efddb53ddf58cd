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
fn process_table() -> Vec<ProcessEntry> {
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| read_process(entry.file_name().to_str()?))
        .collect()
}

fn read_process(pid: &str) -> Option<ProcessEntry> {
    let pid = Pid::from_raw(pid.parse().ok()?);
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the fields can hold anything, a closing parenthesis too.
    let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = fields.split_whitespace().skip(1);
    Some(ProcessEntry {
        pid,
        parent: Pid::from_raw(fields.next()?.parse().ok()?),
        group: Pid::from_raw(fields.next()?.parse().ok()?),
    })
}

/// Mapped files are left out: every process of a build would count the same compiler again.
fn private_bytes(pid: Pid) -> Option<u64> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let names = ["RssAnon:", "RssShmem:", "VmSwap:"];
    let kilobytes: u64 = String::from_utf8_lossy(&status)
        .lines()
        .filter(|line| names.iter().any(|name| line.starts_with(name)))
        .filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok())
        .sum();
    Some(kilobytes << 10)
}
