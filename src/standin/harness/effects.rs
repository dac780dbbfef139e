//! What faults do to requests, answers and lines. The network passes each of those to an
//! `intercept` method, which gives it back unless a fault has dealt with it.

use std::time::Duration;

use shakmaty::variant::ThreeCheck;

use super::faults::{self, Effect, Target};
use crate::standin::api::{OK_BODY, reply};
use crate::standin::network::SentRequest;
use crate::standin::{Connection, Packet, Request, Route, Standin};

impl Standin {
    /// The client sends a request that is `due` at the site. Gives when it really arrives, if ever.
    pub fn intercept_sending(
        &mut self,
        connection: Connection,
        request: &Request,
        mut due: Duration,
    ) -> Option<Duration> {
        let ((route, _), now) = (request.route(), self.site.now());
        self.harness.calls.add(route, request, now);
        if self.harness.forgotten_ports.contains(&request.port) {
            self.silence(connection);
            return None;
        }
        self.harness.known_ports.insert(request.port);
        let budget = self.site.setup.calls_per_minute;
        let effect = if now < self.harness.down_until {
            Some(Effect::Cut)
        } else if budget > 0 && self.site.limits.all_calls.times.len() > budget {
            self.harness.over_budget += 1;
            Some(Effect::Status(429))
        } else {
            self.draw_fault(Target::Route(route), &request.path)
        };
        match effect {
            Some(Effect::Delay(millis)) => due += Duration::from_millis(millis),
            Some(effect) => drop(self.harness.effects.insert(connection, effect)),
            None => {}
        }
        Some(due)
    }

    /// A request arrives. Some faults answer it in the site's place.
    pub fn intercept_arrival(&mut self, mut sent: SentRequest) -> Option<SentRequest> {
        let (route, _) = sent.request.route();
        let is_stream = matches!(route, Route::EventStream | Route::GameStream);
        let answer = match self.harness.effects.get(&sent.connection).cloned() {
            Some(Effect::Hang) => None,
            Some(Effect::Cut) => Some(Packet::Cut),
            Some(Effect::Status(status)) => {
                let page = format!("<html><body><h1>{status}</h1></body></html>");
                Some(reply(status, page))
            }
            Some(Effect::Reply {
                status,
                body,
                headers,
            }) => Some(Packet::Reply {
                status,
                headers,
                body: body.to_string(),
            }),
            Some(Effect::Ignore) => Some(reply(200, if is_stream { "" } else { OK_BODY })),
            _ => {
                self.rewrite(&mut sent.request.body);
                return Some(sent);
            }
        };
        self.harness.effects.remove(&sent.connection);
        self.finish(sent.connection, answer?);
        None
    }

    pub fn intercept_answer(
        &mut self,
        connection: Connection,
        mut answer: Packet,
    ) -> Option<Packet> {
        if let Packet::Reply { body, .. } = &mut answer {
            self.rewrite(body);
        }
        match self.harness.effects.remove(&connection) {
            Some(Effect::HoldReply) => {
                self.silence(connection);
                return None;
            }
            Some(Effect::LoseReply) => return Some(Packet::Cut),
            Some(Effect::Slow(millis))
                if let Some(open) = self.connections.get_mut(&connection) =>
            {
                open.answers_at = self.site.clock + Duration::from_millis(millis);
            }
            _ => {}
        }
        Some(answer)
    }

    pub fn intercept_line(
        &mut self,
        connection: Connection,
        mut line: String,
        shows: &Option<Box<ThreeCheck>>,
    ) -> Option<String> {
        let open = self.connections.get(&connection);
        let target = match open.filter(|open| open.can_send)?.route {
            Route::EventStream => Target::EventLine,
            _ => Target::GameLine,
        };
        self.rewrite(&mut line);
        let Some(effect) = self.draw_fault(target, &line) else {
            return Some(line);
        };
        self.send_faulty_line(connection, &line, shows.clone(), effect);
        None
    }

    fn rewrite(&self, text: &mut String) {
        for (old, new) in &self.harness.rewrites {
            *text = text.replace(old, new);
        }
    }

    fn draw_fault(&mut self, target: Target, text: &str) -> Option<Effect> {
        let faults = &mut self.harness.faults;
        faults.draw(target, text, self.site.now(), &mut self.site.rng)
    }

    fn send_faulty_line(
        &mut self,
        connection: Connection,
        line: &str,
        shows: Option<Box<ThreeCheck>>,
        effect: Effect,
    ) {
        let half = &line[..line.floor_char_boundary(line.len() / 2)];
        let mut late_ms = 0;
        let packet = match effect {
            Effect::Cut => {
                self.send(connection, Packet::Bytes(half.into()));
                return self.finish(connection, Packet::Cut);
            }
            Effect::Close => return self.finish(connection, Packet::End),
            Effect::Silence => return self.silence(connection),
            Effect::Swallow => return,
            Effect::Then(effect) => {
                self.send_late(connection, Packet::line(line), 0, shows);
                return self.send_faulty_line(connection, line, None, *effect);
            }
            Effect::Corrupt => return self.send(connection, Packet::line(half)),
            Effect::Split => {
                let size = self.site.rng.usize(1 + line.len() / 6..=1 + line.len());
                for piece in line.as_bytes().chunks(size) {
                    self.send_late(connection, Packet::Bytes(piece.into()), late_ms, None);
                    late_ms += 2;
                }
                Packet::line("")
            }
            Effect::Duplicate => Packet::line(&format!("{line}\n{line}")),
            Effect::Junk => Packet::line(&format!("{}{line}", faults::JUNK)),
            Effect::Nulls => Packet::line(&faults::without_a_field(line, &mut self.site.rng)),
            Effect::Delay(millis) | Effect::Slow(millis) => {
                late_ms = millis;
                Packet::line(line)
            }
            _ => Packet::line(line),
        };
        self.send_late(connection, packet, late_ms, shows);
    }
}
