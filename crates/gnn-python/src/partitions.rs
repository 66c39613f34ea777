//! Training in partitions, for `gnn.spark`. Partitions, tasks, states and answers pass as bytes, which Spark moves and keeps.

use bytemuck::{cast_slice, pod_collect_to_vec};
use gnn_data::IdMap;
use gnn_distributed::{Cluster, Effect, Error, Partition, Settings, Task};
use gnn_graph::{Pattern, Seed};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};

use crate::errors::{exception, raise};
use crate::model::Model;
use crate::pools::compute;

/// Calls Python for each round.
struct Rounds {
    sum: Py<PyAny>,
    items: usize,
    /// The exception that ended the training.
    raised: Option<PyErr>,
}

impl Cluster for Rounds {
    fn sum(&mut self, task: &Task) -> Result<Vec<f32>, Error> {
        let effect = match task.effect() {
            Effect::Reads => "reads",
            Effect::Replaces => "replaces",
            Effect::Updates => "updates",
        };
        let answer_bytes = size_of::<f32>() * task.answer_length(self.items);
        let sum = Python::attach(|py| {
            let sum = self.sum.bind(py).call1((PyBytes::new(py, &task.to_bytes()), effect, answer_bytes))?;
            Ok(pod_collect_to_vec(sum.cast::<PyBytes>()?.as_bytes()))
        });
        sum.map_err(|raised: PyErr| Error::Mismatch(self.raised.insert(raised).to_string()))
    }
}

fn settings(py: Python, json: &str) -> PyResult<Settings> {
    let wrong = |problem| raise(py, "SettingError", format!("on Spark: {problem}"));
    let given: Value = serde_json::from_str(json).map_err(|cause| wrong(cause.to_string()))?;
    let read = |value| serde_json::from_value::<Settings>(value).map_err(|cause| cause.to_string());
    // serde does not say which key has a wrong value, so each is first tried alone.
    for (name, value) in given.as_object().into_iter().flatten() {
        let alone = read(json!({ "model": given["model"], name: value }));
        alone.map_err(|cause| wrong(format!("`{name}`: {cause}")))?;
    }
    let settings = read(given).map_err(wrong)?;
    settings.check().map(|()| settings).map_err(|error| exception(py, error))
}

#[pyfunction]
pub fn check_settings(py: Python, json: &str) -> PyResult<u64> {
    Ok(settings(py, json)?.rounds())
}

fn id_map(ids: Vec<String>) -> Result<IdMap, Error> {
    Ok(IdMap::of_stored(ids.iter().map(String::as_str))?)
}

#[pyfunction]
pub fn fit(py: Python, json: &str, seed: u64, items: Vec<String>, sum: Py<PyAny>) -> PyResult<Model> {
    let (settings, mut rounds) = (settings(py, json)?, Rounds { sum, items: items.len(), raised: None });
    // Spark's calls and Ctrl-C belong on the caller's thread, so this one job takes rayon's global pool.
    let model = py.detach(|| gnn_distributed::fit(&mut rounds, id_map(items)?, &settings, Seed::new(seed)));
    let model = model.map_err(|error| rounds.raised.unwrap_or_else(|| exception(py, error)))?;
    Ok(Model { model: model.into(), page: None })
}

#[pyfunction]
pub fn partition(
    py: Python,
    number: u32,
    shape: (usize, usize),
    users: &[u8],
    items: &[u8],
) -> PyResult<Vec<u8>> {
    compute(py, Some(1), || {
        let [users, items] = [users, items].map(pod_collect_to_vec::<u8, u32>);
        let seen = Pattern::from_pairs(shape, users.iter().copied().zip(items.iter().copied()))?;
        Partition::new(number, seen).map(|partition| partition.to_bytes())
    })
}

#[pyfunction]
pub fn run_task<'py>(
    py: Python<'py>,
    partition: &[u8],
    task: &[u8],
    state: &[u8],
    threads: usize,
) -> PyResult<[Bound<'py, PyBytes>; 2]> {
    let results = compute(py, Some(threads), || {
        let (task, mut state) = (Task::from_bytes(task)?, pod_collect_to_vec(state));
        let answer = Partition::from_bytes(partition)?.run(&task, &mut state)?;
        anyhow::Ok([answer, if task.effect() == Effect::Reads { Vec::new() } else { state }])
    })?;
    Ok(results.map(|numbers| PyBytes::new(py, cast_slice(&numbers))))
}

#[pyfunction]
pub fn with_users(
    py: Python,
    trained: &Model,
    partition: &[u8],
    users: Vec<String>,
    state: &[u8],
) -> PyResult<Model> {
    let join = || {
        Partition::from_bytes(partition)?.into_model(
            &trained.model,
            id_map(users)?,
            pod_collect_to_vec(state),
        )
    };
    Ok(Model { model: compute(py, Some(1), join)?.into(), page: None })
}
