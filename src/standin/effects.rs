//! What the network does with a request at the site's end and with each line of a stream, when a
//! fault hits it and when none does.

use shakmaty::variant::ThreeCheck;

use super::api::{OK_BODY, Response};
use super::faults::{self, Effect, Target};
use super::network::SentRequest;
use super::request::Route;
use super::site::Output;
use super::{Connection, Packet, Standin};

fn reply(status: u16, body: String) -> Packet {
    Packet::Reply {
        status,
        headers: Vec::new(),
        body,
    }
}

fn line_packet(text: &str) -> Packet {
    Packet::Bytes([text.as_bytes(), b"\n"].concat())
}

impl Standin {
    /// A request reaches the site, or whatever answers in its place.
    pub(super) fn serve(&mut self, sent: SentRequest) {
        let is_stream = matches!(sent.route, Route::EventStream | Route::GameStream);
        let packet = match sent.effect {
            Some(Effect::Hang) => return,
            Some(Effect::Cut) => Packet::Cut,
            Some(Effect::Status(status)) => reply(
                status,
                format!("<html><body><h1>{status}</h1></body></html>"),
            ),
            Some(Effect::Reply {
                status,
                body,
                headers,
            }) => Packet::Reply {
                status,
                headers,
                body: body.to_string(),
            },
            Some(Effect::Ignore) if is_stream => reply(200, String::new()),
            Some(Effect::Ignore) => reply(200, OK_BODY.to_owned()),
            _ => return self.let_site_answer(sent),
        };
        self.finish(sent.connection, packet);
    }

    fn let_site_answer(&mut self, sent: SentRequest) {
        let connection = sent.connection;
        let (Ok(response) | Err(response)) =
            self.site.respond(connection, &sent.request, sent.origin);
        match sent.effect {
            Some(Effect::HoldReply) => return self.silence(connection),
            Some(Effect::LoseReply) => return self.finish(connection, Packet::Cut),
            Some(Effect::Slow(millis)) => self.delay_answer(connection, millis),
            _ => {}
        }
        match response {
            Response::Whole { status, body } => self.finish(connection, reply(status, body)),
            Response::Stream if self.can_send(connection) => self.send(connection, Packet::Head),
            Response::Stream => self.site.unsubscribe(connection),
        }
    }

    /// Puts what the site has written on its way to the client.
    pub(super) fn send_output(&mut self) {
        for (connection, output) in std::mem::take(&mut self.site.output) {
            match output {
                Output::Line(line) => self.send_line(connection, &line, None),
                Output::State(line, position) => self.send_line(connection, &line, Some(position)),
                Output::End => self.finish(connection, Packet::End),
                Output::Evict => self.evict(connection),
            }
        }
    }

    fn send_line(&mut self, connection: Connection, line: &str, shows: Option<Box<ThreeCheck>>) {
        let target = match self.connections.get(&connection) {
            Some(open) if open.can_send && open.route == Route::EventStream => Target::EventLine,
            Some(open) if open.can_send => Target::GameLine,
            _ => return,
        };
        let Some(effect) = self.draw_fault(target, line) else {
            return self.send_late(connection, line_packet(line), 0, shows);
        };
        self.send_faulty_line(connection, line, shows, effect);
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
                self.send_late(connection, line_packet(line), 0, shows);
                return self.send_faulty_line(connection, line, None, *effect);
            }
            Effect::Corrupt => return self.send(connection, line_packet(half)),
            Effect::Split => {
                let size = self.site.rng.usize(1 + line.len() / 6..=1 + line.len());
                for piece in line.as_bytes().chunks(size) {
                    self.send_late(connection, Packet::Bytes(piece.into()), late_ms, None);
                    late_ms += 2;
                }
                line_packet("")
            }
            Effect::Duplicate => line_packet(&format!("{line}\n{line}")),
            Effect::Junk => line_packet(&format!("{}{line}", faults::JUNK)),
            Effect::Nulls => line_packet(&faults::without_a_field(line, &mut self.site.rng)),
            Effect::Delay(millis) | Effect::Slow(millis) => {
                late_ms = millis;
                line_packet(line)
            }
            _ => line_packet(line),
        };
        self.send_late(connection, packet, late_ms, shows);
    }
}
