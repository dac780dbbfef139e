//! What any program needs: time, text, problems, whole files, retries and serving HTTP.

pub mod backoff;
pub mod problem;
pub mod service;
pub mod text;
pub mod time;
pub mod whole_file;
