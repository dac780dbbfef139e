//! Decides which problems are worth an alert, and when the next post may go.

use std::time::Duration;

use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::problem::{Notice, Problem};
use crate::util::text::printable;
use crate::util::time::{Moment, rounded};

/// This many posts may go at once, and then one in each `POST_GAP`.
const BURST: u32 = 3;
const POST_GAP: Duration = Duration::from_secs(60);
/// A bug or a line that cannot be read may recur with every move.
const REPEAT_GAP: Duration = Duration::from_secs(3600);
const RETRY: Waits = seconds(5, 600);
/// With these, a post stays under Discord's 2,000 characters.
const MAX_LINES: usize = 5;
const MAX_LINE_LENGTH: usize = 300;

struct Outage {
    since: Moment,
    latest_report: String,
    alerted: bool,
}

/// The alerts that wait to go out together.
#[derive(Default)]
pub struct Digest {
    lines: Vec<String>,
    left_out: usize,
    outage: Option<Outage>,
    /// When the allowance of posts is whole again.
    allowance_full_at: Moment,
    repeats_muted_until: Moment,
    backoff: Backoff,
}

impl Digest {
    pub fn on_notice(&mut self, notice: &Notice, now: Moment) {
        match notice.problem {
            Problem::Forfeit
            | Problem::RatingLoss
            | Problem::Storage
            | Problem::StorageReplaced => {
                self.add(&notice.text);
            }
            Problem::Unreadable | Problem::Bug if now >= self.repeats_muted_until => {
                self.repeats_muted_until = now + REPEAT_GAP;
                self.add(&notice.full_text());
            }
            Problem::Connection if notice.is_over => self.end_outage(now),
            Problem::Connection => {
                let outage = self.outage.get_or_insert(Outage {
                    since: now,
                    latest_report: String::new(),
                    alerted: false,
                });
                outage.latest_report.clone_from(&notice.text);
            }
            _ => {}
        }
    }

    fn end_outage(&mut self, now: Moment) {
        if let Some(outage) = self.outage.take()
            && outage.alerted
        {
            let length = rounded(now - outage.since);
            self.add(&format!("connected again after {length}"));
            // The webhook was probably out of reach too.
            self.backoff.retry_at = now;
        }
    }

    /// Adds an alert for an outage that has lasted for `outage_after`.
    pub fn check_outage(&mut self, outage_after: Duration, now: Moment) {
        if let Some(outage) = &mut self.outage
            && !outage.alerted
            && now >= outage.since + outage_after
        {
            outage.alerted = true;
            let length = rounded(outage_after);
            let line = format!("not connected for {length}: {}", outage.latest_report);
            self.add(&line);
        }
    }

    fn add(&mut self, line: &str) {
        if self.lines.len() < MAX_LINES {
            self.lines.push(printable(line, MAX_LINE_LENGTH));
        } else {
            self.left_out += 1;
        }
    }

    /// Adds a line that is never left out.
    pub fn add_last(&mut self, line: String) {
        if self.lines.len() == MAX_LINES {
            self.lines.pop();
            self.left_out += 1;
        }
        self.add(&line);
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    fn next_post(&self) -> Moment {
        if self.is_empty() {
            return Moment::NEVER;
        }
        self.backoff
            .retry_at
            .max(self.allowance_full_at - POST_GAP * (BURST - 1))
    }

    pub fn is_due(&self, now: Moment) -> bool {
        self.next_post() <= now
    }

    /// When there is next something to do.
    pub fn next_deadline(&self, outage_after: Duration) -> Moment {
        match &self.outage {
            Some(outage) if !outage.alerted => self.next_post().min(outage.since + outage_after),
            _ => self.next_post(),
        }
    }

    pub fn text(&self, account: &str) -> String {
        let sender = match account {
            "" => "thrice".to_owned(),
            account => format!("thrice ({account})"),
        };
        let mut lines = self.lines.clone();
        if self.left_out > 0 {
            lines.push(format!("and {} more; see the log", self.left_out));
        }
        format!("{sender}: {}", lines.join("\n"))
    }

    /// A post was tried. Unless it `is_settled`, its lines are kept for the next.
    pub fn on_post(&mut self, is_settled: bool, now: Moment) {
        if is_settled {
            self.lines.clear();
            self.left_out = 0;
            self.backoff = Backoff::default();
            self.allowance_full_at = self.allowance_full_at.max(now) + POST_GAP;
        } else {
            self.backoff
                .on_failure(RETRY, now, &mut fastrand::Rng::new());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTAGE_AFTER: Duration = Duration::from_secs(300);

    fn at(seconds: u64) -> Moment {
        Moment::after_epoch(Duration::from_secs(1000 + seconds))
    }

    fn notice(problem: Problem, is_over: bool) -> Notice {
        let notice = problem.notice("x".repeat(1000));
        Notice { is_over, ..notice }
    }

    #[test]
    fn a_flood_becomes_a_few_short_posts_that_count_everything() {
        let mut digest = Digest::default();
        let mut posts = Vec::new();
        for second in 0..=120 {
            digest.on_notice(&notice(Problem::Forfeit, false), at(second));
            if digest.is_due(at(second)) {
                posts.push((second, digest.text("Thrice")));
                digest.on_post(true, at(second));
            }
        }
        let times: Vec<u64> = posts.iter().map(|(second, _)| *second).collect();
        assert_eq!(times, [0, 1, 2, 60, 120]);
        let (_, last) = &posts[4];
        assert!(last.len() < 2000 && last.ends_with("and 55 more; see the log"));
    }

    #[test]
    fn lines_that_cannot_be_read_get_one_alert_an_hour() {
        let mut digest = Digest::default();
        for (second, line) in [(0, "first"), (3599, "second"), (3600, "third")] {
            digest.on_notice(&Problem::Unreadable.notice(line).in_game("g"), at(second));
        }
        assert_eq!(digest.text(""), "thrice: first (game g)\nthird (game g)");
    }

    #[test]
    fn only_a_long_outage_is_told_of_and_a_failed_post_is_kept() {
        let mut digest = Digest::default();
        digest.on_notice(&notice(Problem::Connection, false), at(0));
        digest.check_outage(OUTAGE_AFTER, at(299));
        digest.on_notice(&notice(Problem::Connection, true), at(299));
        assert_eq!(digest.next_deadline(OUTAGE_AFTER), Moment::NEVER);

        digest.on_notice(&notice(Problem::Connection, false), at(400));
        digest.on_notice(&notice(Problem::Connection, false), at(500));
        assert_eq!(digest.next_deadline(OUTAGE_AFTER), at(700));
        digest.check_outage(OUTAGE_AFTER, at(700));
        digest.on_post(false, at(700));
        assert!(!digest.is_due(at(701)));
        digest.on_notice(&notice(Problem::Connection, true), at(702));
        assert!(digest.is_due(at(702)));
        let text = digest.text("");
        assert!(text.starts_with("thrice: not connected for 5m: x"));
        assert!(text.ends_with("\nconnected again after 5m 2s"));
    }
}
