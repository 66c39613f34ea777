use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor};
use gnn_graph::kernels::{AdamStep, Buffer};
use gnn_recommend::Table;

use super::weights::{Weights, to_table, to_tensor};
use crate::{Error, ops};

const AGE: &str = "adam.age";

/// Adam over any module, fused and in place.
#[derive(Default)]
pub(crate) struct Adam {
    /// The gradients' means and mean squares, flat, in the order in which the module shows its weights.
    moments: Vec<[Tensor<1>; 2]>,
    /// The updates that the moments have seen. It stops growing long after the bias corrections have reached 1.
    age: f32,
}

impl Adam {
    pub fn step<M: Module>(&mut self, model: M, gradients: Gradients, lr: f32, decays: [f32; 2]) -> M {
        self.step_with_l2(model, gradients, lr, decays, &|_| 0.0)
    }

    /// `l2` gives the penalty on weights from the names of the fields that lead to them.
    pub fn step_with_l2<M: Module>(
        &mut self,
        model: M,
        gradients: Gradients,
        lr: f32,
        decays: [f32; 2],
        l2: &dyn Fn(&[String]) -> f32,
    ) -> M {
        self.age += 1.0;
        let step = AdamStep::new(lr, decays, self.age as u64);
        let before = std::mem::take(&mut self.moments).into_iter();
        model.map(&mut Update { before, after: &mut self.moments, gradients, step, l2, path: Vec::new() })
    }

    /// The moments as named tables, and their age.
    pub fn export(&self) -> Result<Weights, Error> {
        let named =
            self.moments.iter().enumerate().flat_map(|(at, moments)| names(at).into_iter().zip(moments));
        let moments = named.map(|(name, moment)| Ok((name, to_table(moment.clone())?)));
        moments.chain([Ok((AGE.into(), Table::new([self.age], 1, 1)?))]).collect()
    }

    /// The optimiser for `model` whose moments [`export`](Self::export) put among `tables`, or else a fresh one.
    pub fn import(model: &impl Module, tables: &Weights) -> Result<Self, Error> {
        let mut flat = Flat(Vec::new());
        let age = tables.get(AGE).and_then(|age| age.values().first().copied()).unwrap_or(0.0);
        if age > 0.0 {
            model.visit(&mut flat);
        }
        let read = |(at, like): (usize, &Tensor<1>)| {
            let [means, squares] = names(at).map(|name| to_tensor(tables, &name, like));
            Ok([means?, squares?])
        };
        Ok(Self { moments: flat.0.iter().enumerate().map(read).collect::<Result<_, Error>>()?, age })
    }
}

fn names(at: usize) -> [String; 2] {
    ["means", "squares"].map(|kind| format!("adam.{at}.{kind}"))
}

/// Collects a module's trained weights in the shape and on the device of their moments.
struct Flat(Vec<Tensor<1>>);

impl ModuleVisitor for Flat {
    fn visit_float<const D: usize>(&mut self, weights: &Param<Tensor<D>>) {
        self.0.extend(weights.is_require_grad().then(|| weights.val().inner().reshape([-1])));
    }
}

struct Update<'a> {
    before: std::vec::IntoIter<[Tensor<1>; 2]>,
    after: &'a mut Vec<[Tensor<1>; 2]>,
    gradients: Gradients,
    step: AdamStep,
    l2: &'a dyn Fn(&[String]) -> f32,
    path: Vec<String>,
}

impl ModuleMapper for Update<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, weights: Param<Tensor<D>>) -> Param<Tensor<D>> {
        // Such as the running means of a normalisation.
        if !weights.is_require_grad() {
            return weights;
        }
        let step = AdamStep { l2: (self.l2)(&self.path), ..self.step };
        weights.map(|weights| {
            let gradient = weights.grad_remove(&mut self.gradients);
            let (shape, weights) = (weights.shape(), weights.inner());
            let (count, device) = (shape.num_elements(), weights.device());
            let zeros = || ops::tensor(Buffer::zeros(count), [count], &device);
            let [means, squares] = self.before.next().unwrap_or_else(|| [zeros(), zeros()]);
            let gradient = gradient.map_or_else(zeros, |gradient| gradient.reshape([count]));
            let [weights, means, squares] =
                ops::adam([weights.reshape([count]), means, squares], gradient, step);
            self.after.push([means, squares]);
            Tensor::from_inner(weights.reshape(shape)).require_grad()
        })
    }
}
