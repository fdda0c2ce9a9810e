//! What a run's folder carries so that it can be verified and repeated.
