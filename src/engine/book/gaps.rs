//! Finds the search that a book needs most: the one on the line that thrice is likeliest to reach.
//!
//! A line's cost is how unlikely it is: 100 for each factor of e. A forced move adds little, so
//! the book goes deepest where play is narrowest.

use std::collections::{BTreeMap, HashSet};

use shakmaty::Color;

use super::likelihood::{self, softmax};
use super::{Book, Choice, Effort, Entry, Minimax, Task, board_after};
use crate::engine::board::Board;
use crate::engine::movegen::legal_moves;
use crate::engine::moves::Move;

/// Any move may be one that the book does not list.
const PLY_COST: i32 = 15;
/// Black needs the book more, so White's lines start behind.
const WHITE_COST: i32 = 70;
/// For each time that a position's nodes are doubled...
const DOUBLING_COST: i32 = 120;
/// ...and for each point that the moves to be searched again are behind the best.
const BEHIND_COST: i32 = 2;
const MAX_DOUBLINGS: u32 = 5;
/// Beyond this score a game needs no book.
pub const DECIDED: i32 = 800;

const OPPONENT_TEMPERATURE: f64 = 50.0;
/// People open with anything.
const FIRST_MOVE_TEMPERATURE: f64 = 400.0;

const USUAL_FIRST_MOVES: [&str; 3] = ["e2e4", "b1c3", "g1f3"];
/// How many times likelier they are than another first move with the same score.
const USUAL_FIRST_MOVE_WEIGHT: f64 = 10.0;

/// A position on a line in which thrice plays `us`.
struct Node {
    line: Vec<Move>,
    board: Board,
    us: Color,
    /// The effort with which to search it again. None to go on to its children.
    search: Option<Effort>,
}

/// Gives nodes back cheapest first, and those of equal cost in the order in which they came.
#[derive(Default)]
struct Queue {
    nodes: BTreeMap<(i32, usize), Node>,
    pushed: usize,
}

impl Queue {
    fn push(&mut self, cost: i32, node: Node) {
        self.nodes.insert((cost, self.pushed), node);
        self.pushed += 1;
    }
}

/// `effort` is for a new position. `in_progress` has the hashes of those being searched.
pub fn next_gap(book: &Book, effort: Effort, in_progress: &HashSet<u64>) -> Option<Task> {
    let mut minimax = Minimax::new(book);
    let mut seen = HashSet::new();
    let mut queue = Queue::default();
    for (cost, us) in [(0, Color::Black), (WHITE_COST, Color::White)] {
        let start = Node {
            line: Vec::new(),
            board: board_after(&[]),
            us,
            search: None,
        };
        queue.push(cost, start);
    }
    while let Some(((cost, _), node)) = queue.nodes.pop_first() {
        let entry = book.entry(&node.board);
        let wanted = match entry {
            Some(_) => node.search,
            None => Some(effort),
        };
        if let Some(effort) = wanted {
            if !in_progress.contains(&node.board.key())
                && let Some(task) = Task::new(book, &node.line, effort)
            {
                return Some(task);
            }
        } else if let Some(entry) = entry.filter(|entry| entry.line.len() == node.line.len())
            && seen.insert((node.us, node.board.key()))
        {
            let choices = minimax.choices(node.us, &node.board);
            if let Some((extra, again)) = search_again(book, entry, &node, &choices, effort) {
                let same_position = Node {
                    line: node.line.clone(),
                    search: Some(again),
                    ..node
                };
                queue.push(cost + extra, same_position);
            }
            push_children(&mut queue, cost, &node, &choices);
        }
    }
    None
}

fn push_children(queue: &mut Queue, cost: i32, node: &Node, choices: &[Choice]) {
    let is_our_turn = node.board.turn() == node.us;
    let probabilities = if is_our_turn {
        likelihood::own(choices, node.line.len())
    } else {
        opponent_probabilities(choices, node.line.len())
    };
    for (choice, probability) in choices.iter().zip(probabilities) {
        if choice.score.abs() >= DECIDED {
            continue;
        }
        let child = Node {
            line: [&node.line[..], &[choice.mv]].concat(),
            board: node.board.after(choice.mv),
            us: node.us,
            search: None,
        };
        queue.push(cost + PLY_COST + cost_of(probability), child);
    }
}

/// The probability that an opponent plays each choice, after `ply` moves.
pub fn opponent_probabilities(choices: &[Choice], ply: usize) -> Vec<f64> {
    if ply == 0 {
        softmax(choices, FIRST_MOVE_TEMPERATURE, first_move_weight)
    } else {
        softmax(choices, OPPONENT_TEMPERATURE, |_| 1.0)
    }
}

fn first_move_weight(mv: Move) -> f64 {
    if USUAL_FIRST_MOVES.contains(&mv.to_string().as_str()) {
        USUAL_FIRST_MOVE_WEIGHT
    } else {
        1.0
    }
}

fn cost_of(probability: f64) -> i32 {
    (-100.0 * probability.max(f64::MIN_POSITIVE).ln()).ceil() as i32
}

/// The cost beyond its line's of searching a position again, and the effort to give that search.
/// `choices` are best first.
fn search_again(
    book: &Book,
    entry: &Entry,
    node: &Node,
    choices: &[Choice],
    usual: Effort,
) -> Option<(i32, Effort)> {
    let is_leaf = |choice: &&Choice| !book.follows(&node.board, entry.line.len(), choice.mv);
    let Some(leaf) = choices.iter().find(is_leaf) else {
        let has_other_moves = legal_moves(&node.board).len() > choices.len();
        return has_other_moves.then_some((0, usual));
    };
    if entry.effort.net != usual.net {
        return Some((0, usual));
    }
    let doublings = (entry.effort.nodes / usual.nodes)
        .checked_ilog2()
        .map_or(0, |done| done + 1);
    if doublings > MAX_DOUBLINGS || leaf.score.abs() >= DECIDED {
        return None;
    }
    let deeper = Effort {
        nodes: usual.nodes << doublings,
        ..usual
    };
    let cost = BEHIND_COST * (choices[0].score - leaf.score) + DOUBLING_COST * doublings as i32;
    Some((cost, deeper))
}
