//! Says which test of one run is which test of another.

use std::{collections::HashMap, hash::Hash, sync::LazyLock};

use regex::Regex;

use crate::{
    run::{Status, Test},
    text::pattern,
};

/// An address or a hash code. It changes with the code, although it may not from run to run.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"@[0-9a-f]{5,8}\b|0x[0-9a-fA-F]{6,}|\$\$Lambda\$\d+"));

/// A word that holds a digit, such as a UUID or a piece of a time.
static WORD_WITH_DIGIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[0-9A-Za-z-]*[0-9][0-9A-Za-z-]*"));

/// What stays the same in a name that changes from run to run. The nearest comes first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Family {
    /// The name without its parameters and numbers.
    Function,
    /// The name without its last part.
    Parent,
    /// The first part, which is the file in JavaScript, and otherwise only the suite.
    File,
}

const FAMILIES: [Family; 3] = [Family::Function, Family::Parent, Family::File];

impl Family {
    fn key(self, test: &Test) -> String {
        let name = test.name.as_str();
        let last_title = name.rfind(" > ");
        let kept = match self {
            Family::Function => {
                let start = last_title.unwrap_or(0);
                let parameters = name[start..].find(['[', '(']);
                parameters.map_or(name, |at| &name[..start + at])
            }
            Family::Parent => {
                let last_part = last_title.or_else(|| name.rfind(['/', '.', ' ']));
                &name[..last_part.unwrap_or(0)]
            }
            Family::File => name
                .split_once(" > ")
                .map_or(&*test.suite, |(file, _)| file),
        };
        WORD_WITH_DIGIT.replace_all(kept, "#").into_owned()
    }
}

/// The family of each test whose name changes between runs, by the test's position.
pub type Changing = HashMap<usize, Family>;

pub struct Pairs<'a> {
    before: &'a [Test],
    after: &'a [Test],
    /// For each earlier test, the position of the same test in the later run.
    forward: Vec<Option<usize>>,
    backward: Vec<Option<usize>>,
}

/// The unpaired tests that share a key, in the order of their reports.
#[derive(Default)]
struct Group {
    before: Vec<usize>,
    after: Vec<usize>,
}

impl<'a> Pairs<'a> {
    /// Pairs tests by their identity. Of those that are left, it pairs any that have only moved to
    /// another report or suite, as between shards, or that differ only by an address.
    pub fn new(before: &'a [Test], after: &'a [Test]) -> Self {
        let mut pairs = Pairs {
            before,
            after,
            forward: vec![None; before.len()],
            backward: vec![None; after.len()],
        };

        let any = |_| true;
        pairs.pair_by(any, |test| (&test.report, &test.suite, &test.name));
        pairs.pair_by(any, |test| (&test.suite, &test.name));
        pairs.pair_by(any, |test| &test.name);
        pairs.pair_by(any, |test| ADDRESS.replace_all(&test.name, "#"));
        pairs
    }

    /// For two runs of the same files: pairs what is left by family, and returns what that took.
    pub fn find_changing_names(&mut self) -> Changing {
        let mut changing = Changing::new();
        for family in FAMILIES {
            let unpaired = self.unpaired_before();
            self.pair_by(|_| true, |test| family.key(test));

            for position in unpaired {
                if self.forward[position].is_some() {
                    changing.insert(position, family);
                }
            }
        }
        changing
    }

    /// Pairs the tests that are known to change their names, each within its family.
    pub fn pair_changing_names(&mut self, changing: &Changing) {
        for family in FAMILIES {
            let reaches = |position| changing.get(&position).is_some_and(|own| family <= *own);
            self.pair_by(reaches, |test| family.key(test));
        }
    }

    /// Pairs the Rust tests that are left by their own names, since a module may have moved.
    pub fn pair_moved_rust_tests(&mut self) {
        let before = self.before;
        let is_rust = |position: usize| before[position].name.contains("::");
        self.pair_by(is_rust, |test| test.name.rsplit("::").next());
    }

    /// Each earlier test, with what it has become.
    pub fn forward(&self) -> impl Iterator<Item = (&'a Test, Option<&'a Test>)> {
        let later = self.forward.iter().map(|at| at.map(|at| &self.after[at]));
        self.before.iter().zip(later)
    }

    /// What the later test at `position` was.
    pub fn earlier(&self, position: usize) -> Option<&'a Test> {
        self.backward[position].map(|at| &self.before[at])
    }

    fn unpaired_before(&self) -> Vec<usize> {
        let positions = 0..self.before.len();
        positions.filter(|&at| self.forward[at].is_none()).collect()
    }

    /// Pairs unpaired tests that have the same key. `includes` picks the earlier ones by position.
    fn pair_by<K: Hash + Eq>(
        &mut self,
        includes: impl Fn(usize) -> bool,
        key: impl Fn(&'a Test) -> K,
    ) {
        let mut groups = HashMap::<K, Group>::new();
        for position in self.unpaired_before() {
            if includes(position) {
                let group = groups.entry(key(&self.before[position])).or_default();
                group.before.push(position);
            }
        }
        if groups.is_empty() {
            return;
        }

        for (position, test) in self.after.iter().enumerate() {
            if self.backward[position].is_none()
                && let Some(group) = groups.get_mut(&key(test))
            {
                group.after.push(position);
            }
        }
        for group in groups.values() {
            self.pair_group(group);
        }
    }

    fn pair_group(&mut self, group: &Group) {
        if let [before] = group.before[..]
            && let [after] = group.after[..]
        {
            self.link(before, after);
            return;
        }

        // Failures with one message are one test, wherever each is listed, and so are skips.
        self.pair_alike(group, |test| {
            let has_message = test.is_failing() && !test.message.is_empty();
            has_message.then_some(&test.message)
        });

        self.pair_alike(group, |test| (test.status == Status::Skipped).then_some(()));

        // Namesakes keep their order while none comes or goes. Otherwise order says nothing.
        let names_are_kept = group
            .before
            .iter()
            .map(|&at| &self.before[at].name)
            .eq(group.after.iter().map(|&at| &self.after[at].name));
        if !names_are_kept {
            self.pair_alike(group, |test| Some(test.status as u8));
        }
        self.pair_alike(group, |_| Some(()));
    }

    /// Pairs, in order, the unpaired tests of a group that have the same likeness.
    fn pair_alike<K: Hash + Eq>(
        &mut self,
        group: &Group,
        likeness: impl Fn(&'a Test) -> Option<K>,
    ) {
        let mut waiting = HashMap::<K, Vec<usize>>::new();
        for &position in group.after.iter().rev() {
            if self.backward[position].is_none()
                && let Some(key) = likeness(&self.after[position])
            {
                waiting.entry(key).or_default().push(position);
            }
        }

        for &position in &group.before {
            if self.forward[position].is_none()
                && let Some(key) = likeness(&self.before[position])
                && let Some(partner) = waiting.get_mut(&key).and_then(Vec::pop)
            {
                self.link(position, partner);
            }
        }
    }

    fn link(&mut self, before: usize, after: usize) {
        self.forward[before] = Some(after);
        self.backward[after] = Some(before);
    }
}
