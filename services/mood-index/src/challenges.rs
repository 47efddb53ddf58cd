//! The one-shot flow's question. It is a speed bump for careless scripts, and proves nothing.

use std::sync::LazyLock;

use chrono::TimeDelta;
use muster_common::{Result, auth, storage::redis::Redis};
use muster_proto::mood_index::v1::OfferMoodRequest;
use prost::Message;
use rand::random_range;
use redis::Script;

pub const GOOD_FOR: TimeDelta = TimeDelta::minutes(5);
const ANSWERS: u32 = 3;

static POSE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "redis.call('HSET', KEYS[1], 'answer', ARGV[1], 'offer', ARGV[2], 'left', ARGV[3])
         redis.call('EXPIRE', KEYS[1], ARGV[4])",
    )
});

/// A right answer leaves the question in place, so that a write that then fails can be tried again.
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

pub enum Answer {
    Right(OfferMoodRequest),
    Wrong { left: u32 },
    NoSuchQuestion,
}

fn key(redis: &Redis, id: &str) -> String {
    redis.key(format_args!(
        "mood:challenge:{}",
        hex::encode(auth::hash(id))
    ))
}

/// Holds the offer, and returns the question's id and text.
pub async fn pose(redis: &Redis, offer: &OfferMoodRequest) -> Result<(String, String)> {
    let (id, (question, answer)) = (auth::generate("muster_challenge"), question());
    let mut script = POSE.key(key(redis, &id));
    redis
        .run::<()>(
            script
                .arg(answer)
                .arg(offer.encode_to_vec())
                .arg(ANSWERS)
                .arg(GOOD_FOR.num_seconds()),
        )
        .await?;
    Ok((id, question))
}

pub async fn answer(redis: &Redis, id: &str, answer: i32) -> Result<Answer> {
    Ok(
        match redis
            .run::<(Option<Vec<u8>>, Option<u32>)>(ANSWER.key(key(redis, id)).arg(answer))
            .await?
        {
            (Some(offer), _) => Answer::Right(OfferMoodRequest::decode(&offer[..])?),
            (None, Some(left)) => Answer::Wrong { left },
            (None, None) => Answer::NoSuchQuestion,
        },
    )
}

/// It would expire by itself, so a failure here fails nothing.
pub async fn forget(redis: &Redis, id: &str) {
    let _ = redis
        .query::<()>(redis::cmd("DEL").arg(key(redis, id)))
        .await;
}

fn question() -> (String, usize) {
    const WORDS: [&str; 20] = [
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
    let (large, small) = (random_range(10..20), random_range(2..10));
    let operations = [
        ("plus", large + small),
        ("minus", large - small),
        ("times", large * small),
    ];
    let (operation, answer) = operations[random_range(0..operations.len())];
    (
        format!("What is {} {operation} {}?", WORDS[large], WORDS[small]),
        answer,
    )
}
