//! `thrice check` and `thrice trial`.
