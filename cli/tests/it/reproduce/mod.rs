//! Locking sources, and verifying and repeating a stored run.
