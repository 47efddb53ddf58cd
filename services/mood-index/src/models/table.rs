//! Reads `table.txt`.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

type Word = &'static str;

#[derive(Default)]
pub struct Table {
    /// From the first word of a name to its maker.
    pub makers: HashMap<Word, Word>,
    pub routes: HashSet<Word>,
    pub vendors: HashSet<Word>,
    /// With the family that it applies to, or "" for all.
    pub noise: HashSet<(Word, Word)>,
    pub aliases: Vec<(Word, Word)>,
    pub kept: Vec<Word>,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for line in include_str!("table.txt").lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["maker", maker, ref families @ ..] => table
                .makers
                .extend(families.iter().map(|family| (*family, maker))),
            ["route", ref words @ ..] => table.routes.extend(words),
            ["vendor", ref words @ ..] => table.vendors.extend(words),
            ["noise", ref words @ ..] => table.noise.extend(words.iter().map(|word| ("", *word))),
            ["noise-in", family, ref words @ ..] => {
                table.noise.extend(words.iter().map(|word| (family, *word)))
            }
            ["alias", from, to] => table.aliases.push((from, to)),
            ["keep", ref names @ ..] => table.kept.extend(names),
            _ => debug_assert!(
                line.is_empty() || line.starts_with('#'),
                "table.txt cannot have {line:?}"
            ),
        }
    }
    table
});
