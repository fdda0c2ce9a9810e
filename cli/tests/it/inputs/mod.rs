//! Odd profiles, odd servers and secrets.
