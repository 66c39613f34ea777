use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor};
use gnn_kernels::{AdamStep, Buffer, pack_moments, unpack_moments};
use gnn_recommend::Table;

use super::weights::{Weights, table_like, to_table};
use crate::{Error, ops};

const AGE: &str = "adam.age";

/// Adam over any module, fused and in place.
#[derive(Default)]
pub(crate) struct Adam {
    /// In the order in which the module shows its weights.
    moments: Vec<Moments>,
    /// Whether the moments take 16 bits each, which needs a CPU backend and quick decays.
    is_packed: bool,
    /// The updates that the moments have seen. It stops growing long after the bias corrections have reached 1.
    age: f32,
}

/// The gradients' means and mean squares, flat.
#[allow(clippy::large_enum_variant, reason = "a model has a few of them, all of one variant")]
enum Moments {
    Apart([Tensor<1>; 2]),
    Packed(Tensor<1>),
}

impl Moments {
    /// Files hold them apart either way.
    fn tables(&self) -> Result<[Table; 2], Error> {
        match self {
            Self::Apart([means, squares]) => Ok([to_table(means.clone())?, to_table(squares.clone())?]),
            Self::Packed(both) => {
                let both = to_table(both.clone())?;
                let [means, squares] = [0, 1].map(|which| {
                    let values = both.values().iter().map(|&both| unpack_moments(both)[which]);
                    Table::new(Vec::from_iter(values), 1, both.width())
                });
                Ok([means?, squares?])
            }
        }
    }
}

impl Adam {
    pub fn new(is_packed: bool) -> Self {
        Self { is_packed, ..Self::default() }
    }

    /// The same kind, before its first step.
    pub fn fresh(&self) -> Self {
        Self::new(self.is_packed)
    }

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
        model.map(&mut Update { before, after: self, gradients, step, l2, path: Vec::new() })
    }

    /// The moments as named tables, and their age.
    pub fn export(&self) -> Result<Weights, Error> {
        let mut tables = Weights::from([(AGE.into(), Table::new([self.age], 1, 1)?)]);
        for (at, moments) in self.moments.iter().enumerate() {
            tables.extend(names(at).into_iter().zip(moments.tables()?));
        }
        Ok(tables)
    }

    /// This kind of optimiser for `model`, with the moments that [`export`](Self::export) put among `tables`, if any.
    pub fn import(&self, model: &impl Module, tables: &Weights) -> Result<Self, Error> {
        let mut flat = Flat(Vec::new());
        let age = tables.get(AGE).and_then(|age| age.values().first().copied()).unwrap_or(0.0);
        if age > 0.0 {
            model.visit(&mut flat);
        }
        let read = |(at, like): (usize, &Tensor<1>)| {
            let [means, squares] = names(at).map(|name| table_like(tables, &name, like).map(Table::values));
            let (both, tensor) =
                ([means?, squares?], |values| ops::tensor(values, like.dims(), &like.device()));
            if !self.is_packed {
                return Ok(Moments::Apart(both.map(Buffer::from_slice).map(tensor)));
            }
            let mut packed = Buffer::from_slice(both[0]);
            packed.iter_mut().zip(both[1]).for_each(|(mean, &square)| *mean = pack_moments([*mean, square]));
            Ok(Moments::Packed(tensor(packed)))
        };
        let moments = flat.0.iter().enumerate().map(read).collect::<Result<_, Error>>()?;
        Ok(Self { moments, age, ..self.fresh() })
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
    before: std::vec::IntoIter<Moments>,
    after: &'a mut Adam,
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
            let moments = self.before.next().unwrap_or_else(|| match self.after.is_packed {
                true => Moments::Packed(zeros()),
                false => Moments::Apart([zeros(), zeros()]),
            });
            let gradient = gradient.map_or_else(zeros, |gradient| gradient.reshape([count]));
            let (weights, moments) = match (weights.reshape([count]), moments) {
                (weights, Moments::Apart([means, squares])) => {
                    let [weights, means, squares] = ops::adam([weights, means, squares], gradient, step);
                    (weights, Moments::Apart([means, squares]))
                }
                (weights, Moments::Packed(both)) => {
                    let [weights, both] = ops::packed_adam([weights, both], gradient, step);
                    (weights, Moments::Packed(both))
                }
            };
            self.after.moments.push(moments);
            Tensor::from_inner(weights.reshape(shape)).require_grad()
        })
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use gnn_graph::Seed;

    use super::*;
    use crate::training::normal_table;

    /// The weights after some steps down a bowl.
    fn descend(adam: &mut Adam, mut weights: Param<Tensor<2>>, steps: usize) -> Param<Tensor<2>> {
        for _ in 0..steps {
            let gradients = (weights.val() * weights.val()).sum().backward();
            weights = adam.step(weights, gradients, 0.03, [0.6, 0.9]);
        }
        weights
    }

    fn start() -> Param<Tensor<2>> {
        Param::from_tensor(normal_table(50, 7, 1.0, Seed::new(1), &Device::flex().autodiff()))
    }

    #[test]
    fn packed_moments_take_nearly_the_same_steps() {
        let [apart, packed] = [false, true]
            .map(|is_packed| to_table(descend(&mut Adam::new(is_packed), start(), 20).val()).unwrap());
        let gaps = apart.values().iter().zip(packed.values()).map(|(one, other)| (one - other).abs());
        // Most weights have moved by 0.6.
        let widest = gaps.fold(0.0, f32::max);
        assert!(0.0 < widest && widest < 0.005, "{widest}");
    }

    #[test]
    fn packed_moments_go_on_from_their_tables_with_the_same_bits() {
        let mut first = Adam::new(true);
        let halfway = descend(&mut first, start(), 5);
        let mut second = first.import(&halfway, &first.export().unwrap()).unwrap();
        let [resumed, unbroken] =
            [descend(&mut second, halfway, 5), descend(&mut first.fresh(), start(), 10)];
        assert_eq!(to_table(resumed.val()).unwrap(), to_table(unbroken.val()).unwrap());
    }
}
