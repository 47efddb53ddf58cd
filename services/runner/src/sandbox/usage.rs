//! What a process tree is using, from `/proc`. Where there is none, it reads as nothing.

use std::{collections::HashMap, fs};

/// How many processes descend from `root` or share its group, and the bytes of memory that are theirs alone.
pub fn of_tree(root: i32) -> (usize, u64) {
    let others = below(
        root,
        |parent, group| if group == root { root } else { parent },
    );
    (
        others.len() + 1,
        others.into_iter().chain([root]).map(private_bytes).sum(),
    )
}

pub fn descendants(root: i32) -> Vec<i32> {
    below(root, |parent, _| parent)
}

/// `above` gives the process that one with this parent and group counts under.
fn below(root: i32, above: impl Fn(i32, i32) -> i32) -> Vec<i32> {
    let mut children = HashMap::<i32, Vec<i32>>::new();
    let all = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| family(entry.file_name().to_str()?));
    for (pid, parent, group) in all.filter(|(pid, ..)| *pid != root) {
        children.entry(above(parent, group)).or_default().push(pid);
    }
    let (mut waiting, mut found) = (children.remove(&root).unwrap_or_default(), Vec::new());
    while let Some(pid) = waiting.pop() {
        waiting.extend(children.remove(&pid).unwrap_or_default());
        found.push(pid);
    }
    found
}

fn family(pid: &str) -> Option<(i32, i32, i32)> {
    let (pid, stat) = (
        pid.parse().ok()?,
        fs::read(format!("/proc/{pid}/stat")).ok()?,
    );
    // The name before them can hold anything, a closing parenthesis too.
    let mut fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?)
        .ok()?
        .split_whitespace()
        .skip(1);
    Some((
        pid,
        fields.next()?.parse().ok()?,
        fields.next()?.parse().ok()?,
    ))
}

/// Mapped files are left out: every process of a build would count the same compiler again.
fn private_bytes(pid: i32) -> u64 {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let own = status.lines().filter(|line| {
        ["RssAnon:", "RssShmem:", "VmSwap:"]
            .iter()
            .any(|name| line.starts_with(name))
    });
    own.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok())
        .sum::<u64>()
        << 10
}
