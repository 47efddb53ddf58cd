//! The challenges of the one-shot flow, in Redis.
//!
//! A challenge is a sum in words, which holds an offered mood until it is answered. It slows down
//! careless scripts, and proves nothing.

use std::{ops::Range, sync::LazyLock};

use chrono::TimeDelta;
use muster_common::{Result, auth, storage::redis::Redis};
use muster_proto::mood_index::v1::OfferMoodRequest;
use prost::Message;
use rand::random_range;
use redis::Script;
use uuid::Uuid;

/// How long a challenge can be answered.
pub const LIFETIME: TimeDelta = TimeDelta::minutes(5);

/// After this many wrong answers, a challenge is deleted.
const MAX_TRIES: u32 = 3;

/// The left operand is always the larger, so that no answer is negative.
const LEFT_OPERANDS: Range<usize> = 10..20;
const RIGHT_OPERANDS: Range<usize> = 2..10;

const NUMBER_WORDS: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];

/// Stores a challenge. The arguments are its answer, its offer, its tries and its seconds to live.
static CREATE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "redis.call('HSET', KEYS[1], 'answer', ARGV[1], 'offer', ARGV[2], 'left', ARGV[3])
         redis.call('EXPIRE', KEYS[1], ARGV[4])",
    )
});

/// Checks an answer, and returns a pair: the offer if it is right, and the tries left if it is not.
///
/// A right answer leaves the challenge in place, so that a write that then fails can be retried.
static ANSWER: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local answer, offer = unpack(redis.call('HMGET', KEYS[1], 'answer', 'offer'))
         if not answer then return {false, false} end
         if answer == ARGV[1] then return {offer, false} end
         local left = redis.call('HINCRBY', KEYS[1], 'left', -1)
         if left == 0 then redis.call('DEL', KEYS[1]) end
         return {false, left}",
    )
});

/// A challenge as the caller sees it.
pub struct Challenge {
    pub id: String,
    pub question: String,
}

/// What came of an answer to a challenge.
pub enum Answer {
    Right(OfferMoodRequest),
    Wrong { tries_left: u32 },
    NoSuchChallenge,
}

/// Stores the offer behind a new challenge.
pub async fn create(redis: &Redis, offer: &OfferMoodRequest) -> Result<Challenge> {
    let id = auth::generate("muster_challenge");
    let question = Question::random();

    let mut script = CREATE.key(redis_key(redis, &id));
    script
        .arg(question.answer)
        .arg(offer.encode_to_vec())
        .arg(MAX_TRIES)
        .arg(LIFETIME.num_seconds());
    redis.run::<()>(&script).await?;

    Ok(Challenge {
        id,
        question: question.text,
    })
}

/// Checks an answer. A wrong one uses up a try.
pub async fn answer(redis: &Redis, id: &str, answer: i32) -> Result<Answer> {
    let mut script = ANSWER.key(redis_key(redis, id));
    script.arg(answer);
    let (offer, tries_left): (Option<Vec<u8>>, Option<u32>) = redis.run(&script).await?;

    Ok(match (offer, tries_left) {
        (Some(offer), _) => Answer::Right(OfferMoodRequest::decode(offer.as_slice())?),
        (None, Some(tries_left)) => Answer::Wrong { tries_left },
        (None, None) => Answer::NoSuchChallenge,
    })
}

/// Deletes a challenge. It would expire by itself, so a failure is ignored.
pub async fn delete(redis: &Redis, id: &str) {
    let key = redis_key(redis, id);
    let _ = redis.query::<()>(redis::cmd("DEL").arg(key)).await;
}

/// The subject under which a challenge takes its turn: the first 16 bytes of its id's hash.
pub fn subject(id: &str) -> Uuid {
    let hash = auth::hash(id);
    Uuid::new_v8(std::array::from_fn(|index| hash[index]))
}

fn redis_key(redis: &Redis, id: &str) -> String {
    let hash = hex::encode(auth::hash(id));
    redis.key(format_args!("mood:challenge:{hash}"))
}

#[derive(Clone, Copy)]
enum Operation {
    Plus,
    Minus,
    Times,
}

impl Operation {
    const ALL: [Self; 3] = [Self::Plus, Self::Minus, Self::Times];
}

struct Question {
    text: String,
    answer: usize,
}

impl Question {
    fn random() -> Self {
        let left = random_range(LEFT_OPERANDS);
        let right = random_range(RIGHT_OPERANDS);
        let operation = Operation::ALL[random_range(0..Operation::ALL.len())];

        Self::new(left, operation, right)
    }

    fn new(left: usize, operation: Operation, right: usize) -> Self {
        let (operator, answer) = match operation {
            Operation::Plus => ("plus", left + right),
            Operation::Minus => ("minus", left - right),
            Operation::Times => ("times", left * right),
        };
        let left = NUMBER_WORDS[left];
        let right = NUMBER_WORDS[right];

        Question {
            text: format!("What is {left} {operator} {right}?"),
            answer,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_spells_out_the_sum_that_it_expects() {
        struct Case {
            operation: Operation,
            text: &'static str,
            answer: usize,
        }
        let cases = [
            Case {
                operation: Operation::Plus,
                text: "What is nineteen plus two?",
                answer: 21,
            },
            Case {
                operation: Operation::Minus,
                text: "What is nineteen minus two?",
                answer: 17,
            },
            Case {
                operation: Operation::Times,
                text: "What is nineteen times two?",
                answer: 38,
            },
        ];

        for case in cases {
            let question = Question::new(19, case.operation, 2);

            assert_eq!(question.text, case.text);
            assert_eq!(question.answer, case.answer);
        }
    }

    #[test]
    fn every_difference_is_positive() {
        for left in LEFT_OPERANDS {
            for right in RIGHT_OPERANDS {
                assert!(Question::new(left, Operation::Minus, right).answer > 0);
            }
        }
    }

    #[test]
    fn each_challenge_is_a_subject_of_its_own() {
        assert_eq!(subject("first"), subject("first"));
        assert_ne!(subject("first"), subject("second"));
    }
}
