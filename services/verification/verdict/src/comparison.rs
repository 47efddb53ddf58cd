//! Compares two candidates on the same tasks.

use crate::Verdict;

const SIGNIFICANCE: f64 = 0.05;

/// A candidate's first attempt at a task.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub verdict: Verdict,
    pub cost_usd: Option<f64>,
}

/// One task: the incumbent's attempt and the challenger's, where they made one.
pub type Pair = [Option<Attempt>; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Promote,
    Keep,
    NotEnoughEvidence,
}

#[derive(Debug)]
pub struct Score {
    pub passed: usize,
    pub not_checked: usize,
    pub rate: f64,
    pub interval: (f64, f64),
    pub cost_per_pass: Option<f64>,
}

#[derive(Debug)]
pub struct Comparison {
    pub answer: Answer,
    pub scores: [Score; 2],
    pub improved: usize,
    /// The indices of the pairs that only the incumbent passed.
    pub regressions: Vec<usize>,
    pub p_value: f64,
}

fn passed(attempt: Option<Attempt>) -> bool {
    attempt.is_some_and(|attempt| attempt.verdict == Verdict::Pass)
}

fn failed(attempt: Option<Attempt>) -> bool {
    attempt.is_some_and(|attempt| attempt.verdict.is_failure())
}

/// `pairs` is not empty.
pub fn compare(pairs: &[Pair]) -> Comparison {
    let count = |matches: fn(&Pair) -> bool| pairs.iter().filter(|pair| matches(pair)).count();
    let regressions: Vec<_> = (0..pairs.len())
        .filter(|at| passed(pairs[*at][0]) && !passed(pairs[*at][1]))
        .collect();
    let improved = count(|[old, new]| passed(*new) && !passed(*old));
    // Nobody wins on tasks that the other was never checked on.
    let (beaten, lost) = (
        count(|[old, new]| passed(*new) && failed(*old)),
        count(|[old, new]| passed(*old) && failed(*new)),
    );
    let outdoes = |wins, losses| wins > losses && sign_test(wins, losses) < SIGNIFICANCE;
    let answer = match () {
        () if outdoes(beaten, regressions.len()) => Answer::Promote,
        () if outdoes(lost, improved) => Answer::Keep,
        () => Answer::NotEnoughEvidence,
    };
    let scores = [0, 1].map(|side| score(&Vec::from_iter(pairs.iter().map(|pair| pair[side]))));
    Comparison {
        answer,
        scores,
        improved,
        p_value: sign_test(improved, regressions.len()),
        regressions,
    }
}

fn score(attempts: &[Option<Attempt>]) -> Score {
    let passes = attempts.iter().filter(|attempt| passed(**attempt)).count();
    let cost: Option<f64> = attempts
        .iter()
        .flatten()
        .map(|attempt| attempt.cost_usd)
        .sum();
    Score {
        passed: passes,
        not_checked: attempts
            .iter()
            .filter(|attempt| !passed(**attempt) && !failed(**attempt))
            .count(),
        rate: passes as f64 / attempts.len() as f64,
        interval: wilson(passes as f64, attempts.len() as f64),
        cost_per_pass: cost.filter(|_| passes > 0).map(|cost| cost / passes as f64),
    }
}

fn wilson(passes: f64, n: f64) -> (f64, f64) {
    let z: f64 = 1.959_963_984_540_054;
    let (centre, margin) = (
        passes + z * z / 2.0,
        z * (passes * (n - passes) / n + z * z / 4.0).sqrt(),
    );
    (
        ((centre - margin) / (n + z * z)).max(0.0),
        ((centre + margin) / (n + z * z)).min(1.0),
    )
}

/// Exact and two-sided. It works in logarithms, because 2 to the power of a large suite's size overflows.
fn sign_test(wins: usize, losses: usize) -> f64 {
    let n = (wins + losses) as f64;
    let first = -n * std::f64::consts::LN_2;
    let terms = (1..=wins.min(losses)).scan(first, |term, k| {
        *term += ((n - k as f64 + 1.0) / k as f64).ln();
        Some(*term)
    });
    (2.0 * terms.chain([first]).map(f64::exp).sum::<f64>()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_matches_exact_fractions() {
        for (wins, losses, exact) in [
            (0, 0, 1.0),
            (5, 0, 2.0 / 32.0),
            (9, 1, 22.0 / 1024.0),
            (3, 3, 1.0),
            (1050, 950, 0.026_824_146),
        ] {
            assert!(
                (sign_test(wins, losses) - exact).abs() < 1e-8,
                "{wins} {losses}: {}",
                sign_test(wins, losses)
            );
        }
    }

    #[test]
    fn beating_a_candidate_that_was_never_checked_promotes_nobody() {
        let got = |verdict| {
            Some(Attempt {
                verdict,
                cost_usd: None,
            })
        };
        let answer = |old, new| compare(&[[old, new]; 8]).answer;
        assert_eq!(
            answer(got(Verdict::Fail), got(Verdict::Pass)),
            Answer::Promote
        );
        assert_eq!(
            answer(got(Verdict::Pass), got(Verdict::Mismatch)),
            Answer::Keep
        );
        assert_eq!(
            [None, got(Verdict::Unknown)].map(|old| answer(old, got(Verdict::Pass))),
            [Answer::NotEnoughEvidence; 2]
        );
    }
}
