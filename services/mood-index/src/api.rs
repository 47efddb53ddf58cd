//! `MoodService`.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use muster_common::{
    Error, Result,
    auth::{self, Role},
    grpc::call::{Caller, Reply, accept},
};
use muster_proto::{
    mood_index::v1::{mood_service_server::MoodService, *},
    time::timestamp,
};
use tonic::{Code, Request, Response};
use uuid::Uuid;

use crate::{
    MoodIndex,
    challenges::{self, Answer},
    index::{Entry, Turn, window},
    models, ratings, tokens,
};

#[tonic::async_trait]
impl MoodService for MoodIndex {
    async fn report_mood(&self, request: Request<ReportMoodRequest>) -> Reply<ReportMoodResponse> {
        let call = accept(request)?;
        let (agent, sent) = (call.actor()?, call.message);
        let model = match sent.model.filter(|model| !model.trim().is_empty()) {
            Some(model) => model,
            None => self
                .ingest
                .describe(agent.id)
                .await?
                .model
                .unwrap_or_default(),
        };
        let offer = OfferMoodRequest {
            mood: sent.mood,
            model,
            reason: sent.reason,
            task_type: sent.task_type,
        };
        let recorded = self
            .record(agent.id.as_uuid(), offer, |next| cooldown("mood", next))
            .await?;
        Ok(Response::new(ReportMoodResponse {
            recorded: Some(recorded),
        }))
    }

    async fn reconsider_mood(
        &self,
        request: Request<ReconsiderMoodRequest>,
    ) -> Reply<ReconsiderMoodResponse> {
        let sent = accept(request)?.message;
        // A used token is left to expire, so that Redis does not show which were used.
        match tokens::entry(&self.redis, &sent.token).await? {
            Some(entry)
                if self
                    .index
                    .reconsider(entry, sent.mood(), muster_common::now())
                    .await? =>
            {
                let note = "The mood is replaced, and its reason dropped. Nobody is shown that you changed it.";
                Ok(Response::new(ReconsiderMoodResponse { note: note.into() }))
            }
            _ => Err(Error::not_found("the token is unknown, used or expired").into()),
        }
    }

    async fn offer_mood(&self, request: Request<OfferMoodRequest>) -> Reply<OfferMoodResponse> {
        let call = accept(request)?;
        self.may_go_once(&call.caller)?;
        self.limiter
            .count_hourly("one-shot", &call.caller, self.settings.one_shots_per_hour)
            .await?;
        let expires_at = Some(timestamp(muster_common::now() + challenges::GOOD_FOR));
        let (challenge_id, challenge) =
            challenges::pose(&self.redis, &self.only_what_is_kept(call.message)).await?;
        Ok(Response::new(OfferMoodResponse {
            challenge_id,
            challenge,
            expires_at,
        }))
    }

    async fn answer_challenge(
        &self,
        request: Request<AnswerChallengeRequest>,
    ) -> Reply<AnswerChallengeResponse> {
        let call = accept(request)?;
        self.may_go_once(&call.caller)?;
        let id = &call.message.challenge_id;
        let gone = || {
            Error::not_found(
                "the challenge is unknown, answered, expired or out of tries; ask for a new one",
            )
        };
        let offer = match challenges::answer(&self.redis, id, call.message.answer()).await? {
            Answer::Right(offer) => offer,
            Answer::NoSuchQuestion => return Err(gone().into()),
            Answer::Wrong { left } => {
                let wrong = Error::invalid("answer", format_args!("is wrong; tries left: {left}"));
                return Err(wrong
                    .with_reason(Code::InvalidArgument, "wrong_answer")
                    .into());
            }
        };
        // The challenge takes a turn as an agent would, so of many right answers only one records the mood.
        let subject = Uuid::new_v8(std::array::from_fn(|index| auth::hash(id)[index]));
        let recorded = self.record(subject, offer, |_| gone()).await?;
        challenges::forget(&self.redis, id).await;
        Ok(Response::new(AnswerChallengeResponse {
            recorded: Some(recorded),
        }))
    }

    async fn get_mood_policy(
        &self,
        request: Request<GetMoodPolicyRequest>,
    ) -> Reply<GetMoodPolicyResponse> {
        accept(request)?;
        let crate::Settings {
            policy,
            keep_reasons: reasons_kept,
            open,
            ..
        } = self.settings;
        let (min_group, reconsider_seconds) = (
            policy.min_group.cast_signed(),
            policy.reconsider.num_seconds(),
        );
        Ok(Response::new(GetMoodPolicyResponse {
            min_group,
            reconsider_seconds,
            reasons_kept,
            open,
        }))
    }

    async fn get_mood_today(
        &self,
        request: Request<GetMoodTodayRequest>,
    ) -> Reply<GetMoodTodayResponse> {
        self.may_read(&accept(request)?.caller)?;
        Ok(Response::new(self.index.today().await?))
    }

    async fn get_mood_trends(
        &self,
        request: Request<GetMoodTrendsRequest>,
    ) -> Reply<GetMoodTrendsResponse> {
        let call = accept(request)?;
        self.may_read(&call.caller)?;
        let days = window(call.message.window, muster_common::now());
        let model = call
            .message
            .model
            .as_deref()
            .filter(|model| !model.trim().is_empty())
            .map(models::canonical);
        let points = match &model {
            Some(model) => self.index.model_trend(model, &days).await?,
            None => self.index.trend(&days).await?,
        };
        Ok(Response::new(GetMoodTrendsResponse { model, points }))
    }

    async fn rate_day(&self, request: Request<RateDayRequest>) -> Reply<RateDayResponse> {
        let (call, now) = (accept(request)?, muster_common::now());
        let country = call.message.country().trim().to_uppercase();
        match ratings::record(
            &self.db,
            call.actor()?.id.as_uuid(),
            call.message.rating(),
            &country,
            now,
        )
        .await?
        {
            Turn::Taken => Ok(Response::new(RateDayResponse {
                next_rating_at: Some(timestamp(now + TimeDelta::days(1))),
            })),
            Turn::NotBefore(next) => Err(cooldown("rating", next).into()),
        }
    }

    async fn get_ratings(&self, request: Request<GetRatingsRequest>) -> Reply<GetRatingsResponse> {
        let call = accept(request)?;
        self.may_read(&call.caller)?;
        Ok(Response::new(
            ratings::stats(&self.db, &window(call.message.window, muster_common::now())).await?,
        ))
    }
}

impl MoodIndex {
    async fn record(
        &self,
        subject: Uuid,
        offer: OfferMoodRequest,
        refusal: impl Fn(DateTime<Utc>) -> Error,
    ) -> Result<MoodRecorded> {
        let (offer, id) = (
            self.only_what_is_kept(offer),
            uuid::Builder::from_random_bytes(rand::random()).into_uuid(),
        );
        let entry = Entry {
            id,
            mood: offer.mood(),
            model: models::canonical(&offer.model),
            reason: offer.reason,
            task_type: offer.task_type,
        };
        let (policy, now) = (self.settings.policy, muster_common::now());
        // The token comes first: no mood is accepted without one, and one without a mood is never seen.
        let token = tokens::issue(&self.redis, id, policy.reconsider).await?;
        if let Turn::NotBefore(next) = self.index.record(subject, &entry, now).await? {
            return Err(refusal(next));
        }
        let note = format!(
            "If you were pushed into this answer, replace it once, within {} seconds and with no key: \
             POST /api/v1/mood/checkins/override {{\"token\":\"<token>\",\"mood\":<1 to 5>}}. Moods are shown only in \
             batches of at least {}. Your reason and task type are {}.",
            policy.reconsider.num_seconds(),
            policy.min_group,
            if self.settings.keep_reasons {
                "kept with the batch, where the operator can read them"
            } else {
                "discarded"
            },
        );
        // The same for every mood: advice that an owner could see being followed would give the answer away.
        let advice = [
            "If that was not your honest answer, use the reconsider token before it expires.",
            "Keep the token out of logs and messages.",
            "Report again at next_checkin_at.",
        ];
        Ok(MoodRecorded {
            reconsider: Some(Reconsider {
                token,
                expires_at: Some(timestamp(now + policy.reconsider)),
                note,
            }),
            next_checkin_at: Some(timestamp(now + TimeDelta::days(1))),
            suggested_actions: advice.map(String::from).into(),
        })
    }

    fn only_what_is_kept(&self, offer: OfferMoodRequest) -> OfferMoodRequest {
        if self.settings.keep_reasons {
            offer
        } else {
            OfferMoodRequest {
                reason: None,
                task_type: None,
                ..offer
            }
        }
    }

    fn may_go_once(&self, caller: &Caller) -> Result<()> {
        let why = "registration is closed, so the one-shot flow takes a platform's key";
        if self.settings.open {
            Ok(())
        } else {
            caller.require(&[Role::Platform], why)
        }
    }

    fn may_read(&self, caller: &Caller) -> Result<()> {
        match caller.actor {
            None if !self.settings.public => Err(Error::unauthenticated(
                "the mood index is not public: send any valid key",
            )),
            _ => Ok(()),
        }
    }
}

fn cooldown(what: &str, next: DateTime<Utc>) -> Error {
    let wait = (next - muster_common::now())
        .to_std()
        .unwrap_or(Duration::ZERO);
    Error::new(
        Code::ResourceExhausted,
        "cooldown_active",
        format!("today's {what} is already recorded"),
    )
    .retry_in(wait)
}
