//! The other player, as far as the limits on games are concerned.

use crate::lichess::Id;
use crate::lichess::wire::Player;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Opponent {
    /// None for the AI and for anonymous players.
    pub id: Option<Id>,
    pub bot: bool,
}

impl Opponent {
    pub fn of(player: &Player) -> Self {
        Self {
            id: player.id.clone(),
            bot: player.is_bot(),
        }
    }
}
