//! Verdicts. Every command here is only judged.

mod cases;
mod check;
mod loss;
mod names;
mod properties;
