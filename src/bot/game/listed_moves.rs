//! Plays on from the list of running games while a game's streams fail. The list has no moves, but
//! its position shows which were played.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::GameSession;
use super::play::StateSource;
use crate::bot::context::Context;
use crate::lichess::wire::{GameState, GameSummary};
use crate::rules::{parse_fen, position_after};
use crate::util::time::Moment;

/// Our move and the opponent's reply. The game cannot get further without us.
const MOST_PLIES_AHEAD: u32 = 2;

impl GameSession {
    /// Plays the moves that lead to the position in a list that was requested at `requested_at`.
    pub(super) fn follow_listed_position(
        &mut self,
        listed: &GameSummary,
        requested_at: Moment,
        cx: &mut Context,
    ) {
        let (Some(play), Ok(position)) = (self.play.as_deref_mut(), parse_fen(&listed.fen)) else {
            return;
        };
        let sent = play.delivery().map(|delivery| delivery.mv);
        let mut game = play.sheet.game.clone();
        let Some(moves) = moves_between(game.position(), &position, sent, MOST_PLIES_AHEAD) else {
            return;
        };
        self.monitor.list_shows_moves = true;
        if moves.is_empty() {
            return;
        }
        for mv in moves {
            game.play(mv);
        }
        // The list rounds our clock to the nearest second, and does not have the opponent's.
        let clock_ms = |color: Color| {
            if color == play.sheet.us {
                Some((listed.seconds_left? as f64 * 1000.0 - 500.0).max(0.0))
            } else {
                Some(play.sheet.clocks.told(color)?.as_millis() as f64)
            }
        };
        let state = GameState {
            wtime: clock_ms(Color::White),
            btime: clock_ms(Color::Black),
            ..GameState::default()
        };
        let source = StateSource {
            requested_at: Some(requested_at),
            confirmed_at: requested_at,
            has_exact_clocks: false,
        };
        play.on_state(&state, game, source, cx);
        (self.monitor.last_state_at, self.monitor.confirmed_at) = (cx.now(), requested_at);
        self.monitor.mark_stale(cx.now());
    }
}

/// At most `plies` moves that lead from one position to the other. Two orders can reach the same
/// position, as with a pawn that is taken en passant, so `likely` is tried first.
fn moves_between(
    from: &ThreeCheck,
    to: &ThreeCheck,
    likely: Option<Move>,
    plies: u32,
) -> Option<Vec<Move>> {
    if from == to && from.fullmoves() == to.fullmoves() {
        return Some(Vec::new());
    }
    let further = plies.checked_sub(1)?;
    for mv in likely.into_iter().chain(from.legal_moves()) {
        let next = position_after(from, mv);
        if let Some(rest) = moves_between(&next, to, None, further) {
            return Some([vec![mv], rest].concat());
        }
    }
    None
}
