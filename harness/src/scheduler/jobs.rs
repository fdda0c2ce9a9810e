//! Shares out units of work among jobs that run at once.

use std::cell::RefCell;
use std::rc::Rc;
use std::slice;

use anyhow::Result;

/// One job's view of the units that no job has taken yet.
pub(crate) struct Queue<'a, Unit>(Rc<RefCell<slice::Iter<'a, Unit>>>);

impl<'a, Unit> Iterator for Queue<'a, Unit> {
    type Item = &'a Unit;

    fn next(&mut self) -> Option<&'a Unit> {
        self.0.borrow_mut().next()
    }
}

/// Runs up to `jobs` copies of `job`, which take `units` in order. The first error drops the other jobs.
pub(crate) async fn in_jobs<'a, Unit>(
    units: &'a [Unit],
    jobs: usize,
    job: impl AsyncFn(Queue<'a, Unit>) -> Result<()>,
) -> Result<()> {
    let untaken = Rc::new(RefCell::new(units.iter()));
    let jobs = (0..jobs.min(units.len())).map(|_| job(Queue(untaken.clone())));
    futures::future::try_join_all(jobs).await.map(drop)
}
