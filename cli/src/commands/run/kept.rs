//! What lasts from one run to the next under `--watch`.

use std::cell::RefCell;
use std::io;
use std::pin::Pin;

use hostproof_evidence::report::RunFolder;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::rig::Isolation;
use hostproof_harness::runner::{Setup, Worker};
use tokio::runtime::Runtime;

#[derive(Default)]
pub struct Kept {
    pub output: Option<(RunFolder, Setup)>,
    pub isolation: Option<Isolation>,
    engine: Option<Engine>,
}

pub struct Engine {
    pub runtime: Runtime,
    /// One for all the runs, so that no signal falls between two.
    pub interruption: Pin<Box<dyn Future<Output = u8>>>,
    pub workers: RefCell<Vec<Worker>>,
}

impl Kept {
    /// Started on first use, because isolation needs the process to have only one thread.
    pub fn engine(&mut self) -> io::Result<&mut Engine> {
        let start = || {
            let runtime = crate::commands::runtime()?;
            io::Result::Ok(Engine {
                runtime,
                interruption: Box::pin(interruption()),
                workers: RefCell::default(),
            })
        };
        let engine = self.engine.take().map_or_else(start, Ok)?;
        Ok(self.engine.insert(engine))
    }
}

impl Engine {
    /// The error is the number of a signal.
    pub fn unless_interrupted<T>(&mut self, work: impl Future<Output = T>) -> Result<T, u8> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                number = &mut self.interruption => Err(number),
                done = work => Ok(done),
            }
        })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let Some(Engine { runtime, workers, .. }) = self.engine.take() else { return };
        workers.into_inner().into_iter().for_each(|worker| runtime.block_on(worker.finish()));
        // A reader of standard input may still be blocked.
        runtime.shutdown_background();
    }
}
