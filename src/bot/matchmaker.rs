//! Challenges other bots when idle.

use std::time::Duration;

use super::context::Context;
use super::desk::is_over_daily_limit;
use super::slots::{Opponent, Slots};
use crate::lichess::limits::DAY;
use crate::lichess::wire::{self, Challenge, User};
use crate::lichess::{Call, CallKind, DeclineReason, Failure, Id, Offer, Reply, TimeControl};
use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const ROSTER_LIFETIME: Duration = MINUTE.saturating_mul(5);
const MAX_ROSTER: usize = 1024;
/// Lichess keeps an unanswered challenge acceptable for three hours.
const CANCEL_LIFETIME: Duration = HOUR.saturating_mul(3);
/// The rest that a rival gets after a pair of games.
const REST: Duration = MINUTE.saturating_mul(10);
const LONGEST_SNUB: Duration = DAY.saturating_mul(30);

struct Sent {
    offer: Offer,
    is_return_game: bool,
    /// From the reply or from the event stream's echo, whichever comes first.
    id: Option<Id>,
    expires: Moment,
    cancelling: bool,
}

#[derive(Default)]
pub struct Matchmaker {
    /// Online bots that play three-check and suit the settings.
    roster: Vec<Id>,
    roster_due: Moment,
    sent: Option<Sent>,
    /// When the last game or challenge ended.
    idle_since: Moment,
}

impl Matchmaker {
    /// Cancels a challenge left open by an earlier run, unless it has become one of our games.
    pub fn start(cx: &mut Context) -> Self {
        if let Some(id) = cx.memory.open_challenge.clone() {
            cx.post(Call::Cancel(id), CANCEL_LIFETIME);
        }
        Self::default()
    }

    pub fn challenged(&self) -> Option<Opponent> {
        self.sent.as_ref().map(|sent| Opponent {
            id: Some(sent.offer.user.clone()),
            bot: true,
        })
    }

    pub fn game_ended(&mut self, now: Moment) {
        self.idle_since = now;
    }

    /// `give_way` means that a human is waiting for the slot.
    pub fn poll(&mut self, slots: &Slots, may_challenge: bool, give_way: bool, cx: &mut Context) {
        if let Some(sent) = &mut self.sent {
            let unanswered = cx.reached(sent.expires);
            if let Some(id) = sent
                .id
                .as_ref()
                .filter(|_| !sent.cancelling && (unanswered || give_way || cx.draining))
            {
                sent.cancelling = true;
                cx.post(Call::Cancel(id.clone()), CANCEL_LIFETIME);
                if unanswered {
                    snub(&sent.offer, "unanswered", cx);
                }
            }
            // Without an id nothing can be cancelled, and a cancel that keeps failing must not keep the slot.
            if cx.reached(sent.expires + MINUTE * 2) {
                self.close(cx);
            }
        } else if may_challenge && self.has_room(slots, cx) {
            self.challenge(slots, cx);
        }
    }

    fn has_room(&self, slots: &Slots, cx: &mut Context) -> bool {
        let settings = cx.settings.clone();
        let settings = &settings.matchmaking;
        settings.enabled
            && !cx.draining
            && (slots.used() == 0 || slots.free(cx) > settings.free_slots)
            && cx.reached(self.idle_since + settings.idle_time)
            && cx.memory.bot_games_today(cx.now) + slots.promised_to_bots() < settings.games_per_day
            && cx.memory.bot_games_left(cx.now) > 0
            && cx.may_call(CallKind::Challenge)
    }

    fn challenge(&mut self, slots: &Slots, cx: &mut Context) {
        let return_game = cx
            .memory
            .return_game
            .clone()
            .filter(|offer| is_welcome(&offer.user, slots, cx));
        // The return game waits for the first to end.
        if return_game
            .as_ref()
            .is_some_and(|offer| slots.playing_with(&offer.user) > 0)
        {
            return;
        } else if return_game.is_none() && cx.reached(self.roster_due) {
            cx.try_call(Call::OnlineBots);
            return;
        }
        let is_return_game = return_game.is_some();
        let Some(offer) = return_game.or_else(|| self.choose(slots, cx)) else {
            return;
        };
        tracing::info!(to = %offer.user, clock = %offer.clock, "challenge sent");
        cx.try_call(Call::Challenge {
            offer: offer.clone(),
            keep_alive: false,
        });
        cx.remember().return_game = None;
        let expires = cx.now + cx.settings.matchmaking.timeout;
        self.sent = Some(Sent {
            offer,
            is_return_game,
            id: None,
            expires,
            cancelling: false,
        });
    }

    fn choose(&self, slots: &Slots, cx: &mut Context) -> Option<Offer> {
        let (settings, now) = (&cx.settings.matchmaking, cx.now);
        let offers = self
            .roster
            .iter()
            .filter(|user| slots.playing_with(user) == 0 && is_welcome(user, slots, cx))
            .flat_map(|user| {
                let rival = cx.memory.rivals.get(user).cloned().unwrap_or_default();
                let suits = move |clock: &&TimeControl| {
                    rival.wait_until <= now && !rival.refused_clocks.contains(clock)
                };
                settings
                    .clocks
                    .iter()
                    .filter(suits)
                    .map(move |&clock| (user, clock))
            });
        let offers: Vec<(&Id, TimeControl)> = offers.collect();
        let (user, clock) = cx.rng.choice(offers)?;
        Some(Offer {
            user: user.clone(),
            clock,
            rated: cx.settings.matchmaking.rated,
            white: Some(cx.rng.bool()),
        })
    }

    pub fn roster_replied(&mut self, reply: &Reply, cx: &mut Context) {
        let settings = &cx.settings.matchmaking;
        let suitable = |user: User| {
            let perf = user.perfs.three_check?;
            user.id.filter(|id| {
                perf.games > 0
                    && (settings.min_rating..=settings.max_rating).contains(&perf.rating)
                    && !cx.account.id.is_user(Some(id))
            })
        };
        self.roster = reply
            .as_deref()
            .unwrap_or_default()
            .lines()
            .filter_map(wire::parse)
            .filter_map(suitable)
            .take(MAX_ROSTER)
            .collect();
        self.roster_due = cx.now
            + if reply.is_ok() {
                ROSTER_LIFETIME
            } else {
                MINUTE
            };
        tracing::debug!(
            "{} online bots play three-check within the rating range",
            self.roster.len()
        );
    }

    pub fn challenge_replied(&mut self, reply: &Reply, cx: &mut Context) {
        let Some(offer) = self
            .sent
            .as_ref()
            .filter(|sent| sent.id.is_none())
            .map(|sent| sent.offer.clone())
        else {
            return;
        };
        match reply {
            Ok(body) => {
                return self.learn_id(
                    wire::parse::<Challenge>(body).and_then(|challenge| challenge.id),
                    cx,
                );
            }
            // It may have arrived; if so, its echo gives the id.
            Err(Failure::Indeterminate(_)) => return,
            Err(Failure::Refused {
                opponent_capped_for: Some(wait),
                ..
            }) => rest(&offer.user, *wait, cx),
            Err(failure @ (Failure::Refused { .. } | Failure::NotFound)) => {
                tracing::info!(to = %offer.user, "cannot send the challenge: {failure}");
                snub(&offer, "refused", cx);
            }
            Err(_) => {}
        }
        self.close(cx);
    }

    /// The event stream has shown a challenge from our account, which may be from `thrice challenge`.
    pub fn echoed(&mut self, challenge: &Challenge, cx: &mut Context) {
        if self.sent.as_ref().is_some_and(|sent| {
            sent.id.is_none() && sent.offer.user.is_user(challenge.dest_user.id.as_ref())
        }) {
            self.learn_id(challenge.id.clone(), cx);
        }
    }

    pub fn open_id(&self) -> Option<&Id> {
        self.sent.as_ref()?.id.as_ref()
    }

    fn learn_id(&mut self, id: Option<Id>, cx: &mut Context) {
        if let Some(sent) = &mut self.sent {
            cx.remember().open_challenge.clone_from(&id);
            sent.id = id;
        }
    }

    /// The challenge was declined for `reason`, or without one, cancelled.
    pub fn answered(&mut self, id: &Id, reason: Option<DeclineReason>, cx: &mut Context) {
        if let Some(sent) = self.take(id, cx)
            && let Some(reason) = reason
        {
            tracing::info!(to = %sent.offer.user, %reason, "our challenge was declined");
            snub(&sent.offer, &reason.to_string().to_lowercase(), cx);
        }
    }

    pub fn cancel_replied(&mut self, id: &Id, reply: &Reply, slots: &mut Slots, cx: &mut Context) {
        if reply.as_ref().is_err_and(Failure::is_transient) {
            return;
        }
        let opponent = self.challenged();
        // A challenge that could not be cancelled may have become a game.
        if let (Some(_), Some(opponent), Err(_)) = (self.take(id, cx), opponent, reply) {
            slots.hold(id.clone(), opponent, cx.now);
        }
    }

    /// If the game came from our challenge, returns its opponent and plans the return game.
    pub fn game_started(&mut self, id: &Id, cx: &mut Context) -> Option<Opponent> {
        let opponent = self.challenged();
        let Sent {
            offer,
            is_return_game,
            ..
        } = self.take(id, cx)?;
        cx.remember()
            .rivals
            .entry(offer.user.clone())
            .or_default()
            .refusals = 0;
        rest(&offer.user, REST, cx);
        if !is_return_game {
            cx.remember().return_game = Some(Offer {
                white: offer.white.map(|white| !white),
                ..offer
            });
        }
        opponent
    }

    /// Closes the challenge with this id, and returns it if it was the current one.
    fn take(&mut self, id: &Id, cx: &mut Context) -> Option<Sent> {
        cx.withdraw(|call| matches!(call, Call::Cancel(cancelled) if cancelled == id));
        if cx.memory.open_challenge.as_ref() == Some(id) {
            cx.remember().open_challenge = None;
        }
        if self.open_id() == Some(id) {
            self.close(cx)
        } else {
            None
        }
    }

    fn close(&mut self, cx: &Context) -> Option<Sent> {
        self.idle_since = cx.now;
        self.sent.take()
    }
}

fn is_welcome(user: &Id, slots: &Slots, cx: &Context) -> bool {
    cx.settings.challenge.admits(user.as_str())
        && !is_over_daily_limit(
            &Opponent {
                id: Some(user.clone()),
                bot: true,
            },
            slots,
            cx,
        )
}

fn rest(user: &Id, wait: Duration, cx: &mut Context) {
    let until = cx.now + wait;
    cx.remember()
        .rivals
        .entry(user.clone())
        .or_default()
        .wait_until = until;
}

/// Leaves a rival alone for as long as its reason suggests, and twice as long each time.
fn snub(offer: &Offer, reason: &str, cx: &mut Context) {
    let length = |clock: &TimeControl| clock.initial_seconds + 40 * clock.increment_seconds;
    let ruled_out = |clock: &TimeControl| match reason {
        "toofast" => length(clock) <= length(&offer.clock),
        "tooslow" => length(clock) >= length(&offer.clock),
        "timecontrol" => *clock == offer.clock,
        _ => false,
    };
    let wait = match reason {
        "later" => HOUR / 2,
        "toofast" | "tooslow" | "timecontrol" | "unanswered" => HOUR,
        "rated" | "casual" => DAY * 7,
        "variant" | "standard" | "nobot" => DAY * 14,
        _ => HOUR * 6,
    };
    let clocks: Vec<TimeControl> = cx
        .settings
        .matchmaking
        .clocks
        .iter()
        .copied()
        .filter(ruled_out)
        .collect();
    let rival = cx.remember().rivals.entry(offer.user.clone()).or_default();
    rival.refused_clocks.retain(|clock| !clocks.contains(clock));
    rival.refused_clocks.extend(clocks);
    let wait = wait
        .saturating_mul(1 << rival.refusals.min(10))
        .min(LONGEST_SNUB);
    rival.refusals = rival.refusals.saturating_add(1);
    rest(&offer.user, wait, cx);
}
