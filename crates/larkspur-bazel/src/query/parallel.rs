//! Shares work among a workspace's threads.

use larkspur::Result;

use crate::load::Workspace;

/// The results of `work` on each input, in order. A single input needs no other thread.
pub(super) fn map<T: Send, R: Send>(
    workspace: &Workspace,
    inputs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Result<Vec<R>> {
    let inputs = Vec::from_iter(inputs);
    if inputs.len() <= 1 {
        return Ok(inputs.into_iter().map(work).collect());
    }
    let (mut results, work) = (Vec::from_iter(inputs.iter().map(|_| None)), &work);
    workspace.pool()?.scope(|scope| {
        for (input, result) in inputs.into_iter().zip(&mut results) {
            scope.spawn(move |_| *result = Some(work(input)));
        }
    });
    Ok(results.into_iter().flatten().collect())
}
