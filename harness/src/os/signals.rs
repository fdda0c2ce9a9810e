//! The signals that ask a command to stop.

use tokio::signal::unix::{SignalKind, signal};

/// Waits for a signal that asks the run to stop, and returns its number.
pub async fn interruption() -> u8 {
    let listen = async |kind: SignalKind| {
        match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            Err(_) => std::future::pending().await,
        }
        kind.as_raw_value() as u8
    };
    tokio::select! {
        number = listen(SignalKind::interrupt()) => number,
        number = listen(SignalKind::terminate()) => number,
        number = listen(SignalKind::hangup()) => number,
    }
}
