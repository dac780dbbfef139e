//! The policy: a small net that predicts what each quiet move gains, at a small part of the cost
//! of playing and evaluating it. The search orders, reduces and prunes quiet moves by it.
//! `docs/internals/engine.md` describes it.

mod file;
pub mod inputs;
mod squares;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};
use shakmaty::Role;

use super::attacks::AttackMap;
use super::board::{Board, role_index};
use super::moves::Move;
use super::net::{ACTIVE_ONE, Evaluation, Output, activate};
use inputs::{End, MoveInputs};

/// Hidden neurons. A row is then one cache line.
pub const WIDTH: usize = 32;
/// An output weight is stored times this. Input weights are stored as the evaluation net's are.
pub const OUTPUT_ONE: i32 = 1024;
/// The gain when the output is 0...
pub const GAIN_OFFSET: i32 = -230;
/// ...and the points that an output of 1 adds.
pub const GAIN_SCALE: i32 = 120;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [i16; WIDTH]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Policy {
    pub inputs: [Row; inputs::COUNT],
    /// By the role that moves.
    pub outputs: [Row; 6],
}

/// Predicts the gains of the quiet moves in one position that is not check.
pub struct Predictor<'a, S> {
    simd: S,
    policy: &'a Policy,
    move_inputs: MoveInputs<S>,
    position_sum: Row,
}

impl<'a, S: Output> Predictor<'a, S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        policy: &'a Policy,
        board: &Board,
        map: &AttackMap,
        evaluation: Evaluation,
    ) -> Self {
        let mut position_sum = Row::zeroed();
        inputs::of_position(
            board,
            map,
            evaluation,
            #[inline(always)]
            |input| position_sum = policy.add(position_sum, [input]),
        );
        Self {
            simd,
            policy,
            move_inputs: MoveInputs::new(simd, board, map),
            position_sum,
        }
    }

    /// How far the score after the move is expected to be above the position's evaluation.
    #[inline(always)]
    pub fn gain(&self, role: Role, mv: Move) -> i32 {
        let policy = self.policy;
        let origin = self.move_inputs.at(End::Origin, role, mv.from());
        let destination = self.move_inputs.at(End::Destination, role, mv.to());
        let Row(mut hidden) = policy.add(policy.add(self.position_sum, origin), destination);
        for value in &mut hidden {
            *value = activate(*value);
        }
        let output = self.simd.dot(hidden, policy.outputs[role_index(role)].0);
        GAIN_OFFSET + (((output >> ACTIVE_ONE.ilog2()) * GAIN_SCALE) >> OUTPUT_ONE.ilog2())
    }
}

impl Policy {
    #[inline(always)]
    fn add<const N: usize>(&self, Row(mut sum): Row, inputs: [usize; N]) -> Row {
        for input in inputs {
            let Row(weights) = &self.inputs[input];
            for neuron in 0..WIDTH {
                sum[neuron] = sum[neuron].wrapping_add(weights[neuron]);
            }
        }
        Row(sum)
    }
}
