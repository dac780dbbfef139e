//! `thrice play`.
