//! Where the rounds run.

use crate::{Error, Partition, Task};

/// Holds the partitions and their states, which are empty at first.
pub trait Cluster {
    /// [Runs](Partition::run) the task on all partitions, and sums their answers in an order that is the same in every run.
    fn sum(&mut self, task: &Task) -> Result<Vec<f32>, Error>;
}

/// Partitions with their states, which take their turns in this process.
#[derive(Debug)]
pub struct InProcess(pub Vec<(Partition, Vec<f32>)>);

impl FromIterator<Partition> for InProcess {
    fn from_iter<I: IntoIterator<Item = Partition>>(partitions: I) -> Self {
        Self(partitions.into_iter().map(|partition| (partition, Vec::new())).collect())
    }
}

impl Cluster for InProcess {
    fn sum(&mut self, task: &Task) -> Result<Vec<f32>, Error> {
        let mut total = Vec::new();
        for (partition, state) in &mut self.0 {
            let answer = partition.run(task, state)?;
            total.resize(answer.len(), 0.0);
            total.iter_mut().zip(answer).for_each(|(sum, part)| *sum += part);
        }
        Ok(total)
    }
}
