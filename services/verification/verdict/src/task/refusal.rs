//! Why a change to a task is refused, and the limits that some of the reasons state.

pub(super) const MAX_CLAIMS: usize = 20;
pub(super) const MAX_AUTOMATIC_CLAIMS: usize = 100;
pub(super) const MAX_UNFIT_CLAIMS: usize = 50;
pub(super) const MAX_RELEASES: usize = 50;
pub(super) const MAX_DECISIONS: usize = 20;

/// The most judgments that one check takes.
pub(super) const MAX_JUDGMENTS: usize = 2;

/// The most findings that one check takes from each authority. They are counted apart, so that a
/// platform that posts many cannot shut a person out.
pub(super) const MAX_FINDINGS: usize = 10;

/// Why a change to a task is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// Rail 1.
    #[error("whoever took or claimed a task cannot verify or decide it")]
    OwnWork,

    /// Rail 2.
    #[error("a verifier who wrote part of the change cannot say that it holds")]
    OwnCode,

    /// Rail 3.
    #[error(
        "a runner must give its boundary to say that something holds, \
         and it must differ from the claim's"
    )]
    SharedBoundary,

    /// Rail 5.
    #[error("a runner has not yet pinned the baseline")]
    BaselinePending,

    #[error("a runner has not yet read who wrote the change, so nobody can say that it holds")]
    HistoryPending,

    #[error("the task is not assigned to this agent")]
    NotAssignee,

    #[error("another agent has taken the task")]
    Taken,

    #[error("take the task before claiming it")]
    NotTaken,

    #[error("a runner is still checking the last claim")]
    StillRunning,

    #[error("a person has decided the task")]
    Decided,

    #[error("the verification is closed; a new claim opens another")]
    Closed,

    #[error("a task takes {MAX_CLAIMS} claims; a person must decide it")]
    TooManyClaims,

    #[error("a task takes {MAX_AUTOMATIC_CLAIMS} automatic claims; `muster task done` still works")]
    TooManyAutomaticClaims,

    #[error(
        "a task takes {MAX_UNFIT_CLAIMS} claims that cannot be checked; a person must decide it"
    )]
    TooManyUnfitClaims,

    #[error("a task can be given back {MAX_RELEASES} times; a person must decide it")]
    TooManyReleases,

    #[error("the task is verified; later work belongs to a new task")]
    Finished,

    #[error("the task has a MISMATCH, which its agent must clear or a person dismiss")]
    Accused,

    #[error("the task has been claimed again since; look at that claim before you decide")]
    NewerVerification,

    #[error("a task takes {MAX_DECISIONS} decisions")]
    TooManyDecisions,

    #[error("a check takes {MAX_JUDGMENTS} judgments")]
    TooManyJudgments,

    #[error("a check takes {MAX_FINDINGS} findings of one authority")]
    TooManyFindings,

    #[error("the task has no MISMATCH to dismiss")]
    NoMismatch,

    /// The finding at this index names no obligation of the task.
    #[error("is not an obligation of this task")]
    NoSuchObligation(usize),

    /// The finding at this index comes from an authority that its obligation does not admit.
    #[error("is a kind of obligation on which this role cannot post findings")]
    WrongAuthority(usize),

    /// The finding at this index says something that its authority cannot say.
    #[error(
        "must have a judgment from a judge and an outcome from anyone else; \
         only a runner can find nothing to run"
    )]
    WrongForm(usize),
}
